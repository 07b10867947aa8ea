-- Brings the schema `tyr` up to this build's version, in one transaction. Every connection runs it.
-- A released step never changes: the next one goes below it, and `newest` goes up.
DO $migrate$
DECLARE
  newest CONSTANT int := 1;
  present int := 0;
BEGIN
  -- It looks without the lock first, so that an ordinary connect waits for nobody.
  FOR look IN 1..2 LOOP
    IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'tyr' AND tablename = 'migrations') THEN
      SELECT coalesce(max(version), 0) INTO present FROM tyr.migrations;
    END IF;
    IF present = newest THEN
      RETURN;
    ELSIF present > newest THEN
      RAISE 'its schema has version %, and this build knows up to %', present, newest;
    ELSIF current_setting('tyr.only_reads')::boolean THEN
      RAISE 'its schema has version %, and this build needs %, which a login or a world makes', present, newest;
    END IF;
    PERFORM pg_advisory_xact_lock(7633266, 1);
  END LOOP;

  IF present < 1 THEN
    IF current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII') THEN
      RAISE 'the database has the encoding %, and players'' names need UTF8', current_setting('server_encoding');
    END IF;
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'tyr') THEN
      CREATE SCHEMA tyr;
    END IF;
    CREATE TABLE tyr.migrations (version int PRIMARY KEY, at timestamptz NOT NULL DEFAULT now());

    -- A row for each key with a record or with parcels. Its lock stands for all that belongs to the key.
    CREATE TABLE tyr.records (
      key text COLLATE "C" PRIMARY KEY,
      id bigint GENERATED ALWAYS AS IDENTITY (CACHE 1000) UNIQUE, -- the cursor of a scan
      format bigint NOT NULL DEFAULT 0,
      epoch bigint NOT NULL DEFAULT 0,
      stamp bigint NOT NULL DEFAULT 0, -- 0: there is no record
      stretch bigint NOT NULL DEFAULT 0, -- how often its balances have been carried forward
      parcels bigint NOT NULL DEFAULT 0,
      due_ms bigint
    ) WITH (fillfactor = 70);
    CREATE INDEX ON tyr.records (due_ms, key) WHERE due_ms IS NOT NULL;

    CREATE TABLE tyr.parts (
      key text COLLATE "C",
      part bigint,
      value bytea NOT NULL,
      PRIMARY KEY (key, part)
    ) WITH (fillfactor = 70);

    CREATE TABLE tyr.inbox (
      key text COLLATE "C",
      id bigint GENERATED ALWAYS AS IDENTITY,
      parcel bytea NOT NULL,
      PRIMARY KEY (key, id)
    );

    CREATE TABLE tyr.ledger (
      id bigint GENERATED ALWAYS AS IDENTITY,
      at timestamptz NOT NULL,
      item bigint NOT NULL,
      amount bigint NOT NULL,
      balance bigint NOT NULL,
      unique_id bigint,
      revision bigint,
      stretch bigint NOT NULL,
      carried boolean NOT NULL,
      entity text COLLATE "C" NOT NULL,
      reason text NOT NULL,
      counterpart text NOT NULL,
      more bytea, -- the fields of storage.Entry that have no column
      PRIMARY KEY (entity, stretch, id)
    );
    CREATE INDEX ON tyr.ledger USING brin (at);

    -- The arguments are the columns of four lists: writes, parts, ledger entries and postings. No write depends on
    -- another of the same call, so each step handles all at once. It returns a digit for each write: a
    -- ty_write_result, or 4 for one that has been applied before.
    CREATE FUNCTION tyr.commit(
      this_format bigint,
      w_key text[], w_set bigint[], w_epoch bigint[], w_stamp bigint[], w_next_epoch bigint[], w_next_stamp bigint[],
      w_guard text[], w_guard_epoch bigint[], w_carries bigint[], w_taken bigint[], w_full bigint[], w_at_ms bigint[],
      w_last bytea[],
      p_write bigint[], p_key text[], p_part bigint[], p_value bytea[],
      e_write bigint[], e_key text[], e_opens bigint[], e_at_ms bigint[], e_item bigint[], e_amount bigint[],
      e_balance bigint[], e_unique bigint[], e_revision bigint[], e_carried bigint[], e_reason text[],
      e_counterpart text[], e_more bytea[],
      m_write bigint[], m_to text[], m_parcel bytea[]
    ) RETURNS text LANGUAGE plpgsql AS $commit$
    DECLARE
      results int[];
      made text[];
      erased text[];
    BEGIN
      -- Every key is locked, guards too, and in one order, so commits cannot deadlock. A key without a row gets one
      -- for the time being: there would be nothing to lock otherwise.
      WITH inserted AS (
        INSERT INTO tyr.records (key)
        SELECT DISTINCT k COLLATE "C" FROM unnest(w_key || w_guard || m_to) k WHERE k <> '' ORDER BY 1
        ON CONFLICT (key) DO UPDATE SET stamp = 0 WHERE false
        RETURNING key)
      SELECT array_agg(key) INTO made FROM inserted;

      -- An erasure leaves no stamp, so it shows a repeat only if its set has nothing left to do.
      SELECT array_agg(CASE WHEN result = 1 AND all_erased THEN 4 ELSE result END ORDER BY n),
        array_agg(key) FILTER (WHERE result = 0 AND next_stamp = 0)
      INTO results, erased
      FROM (
        SELECT w.n, w.key, w.next_stamp, max(CASE
            WHEN r.stamp <> 0 AND r.format <> this_format THEN 1
            WHEN (r.epoch, r.stamp) <> (w.epoch, w.stamp) THEN
              CASE WHEN r.stamp <> 0 AND (r.epoch, r.stamp) = (w.next_epoch, w.next_stamp) THEN 4 ELSE 1 END
            WHEN w.guard <> '' AND (g.stamp = 0 OR g.epoch <> w.guard_epoch) THEN 2
            WHEN w.last <> '' AND NOT EXISTS (
              SELECT FROM (SELECT parcel FROM tyr.inbox WHERE key = w.key ORDER BY id OFFSET w.taken - 1 LIMIT 1) its
              WHERE substr(its.parcel, 1, length(w.last)) = w.last) THEN 1
            ELSE 0 END) OVER (PARTITION BY w.in_set) AS result,
          bool_and(r.stamp = 0 AND w.next_stamp = 0) OVER (PARTITION BY w.in_set) AS all_erased
        FROM unnest(w_key, w_set, w_epoch, w_stamp, w_next_epoch, w_next_stamp, w_guard, w_guard_epoch, w_taken, w_last)
          WITH ORDINALITY w (key, in_set, epoch, stamp, next_epoch, next_stamp, guard, guard_epoch, taken, last, n)
        JOIN tyr.records r ON r.key = w.key
        LEFT JOIN tyr.records g ON g.key = w.guard) checked;

      IF 0 < ANY (w_taken) THEN
        DELETE FROM tyr.inbox WHERE ctid = ANY (ARRAY(
          SELECT oldest.ctid FROM unnest(w_key, w_taken) WITH ORDINALITY w (key, taken, n),
            LATERAL (SELECT ctid FROM tyr.inbox WHERE key = w.key ORDER BY id LIMIT greatest(w.taken, 0)) oldest
          WHERE results[w.n] = 0));
      END IF;

      INSERT INTO tyr.parts (key, part, value)
      SELECT p.key, p.part, p.value FROM unnest(p_write, p_key, p_part, p_value) p (write, key, part, value)
      WHERE results[p.write] = 0
      ON CONFLICT (key, part) DO UPDATE SET value = excluded.value;

      IF cardinality(e_write) > 0 THEN
        INSERT INTO tyr.ledger (entity, stretch, at, item, amount, balance, unique_id, revision, carried, reason,
                                counterpart, more)
        SELECT e.key, (SELECT stretch FROM tyr.records WHERE key = e.key) + e.opens,
          timestamptz 'epoch' + e.at_ms * interval '1 millisecond', e.item, e.amount, e.balance, nullif(e.unique_id, 0),
          nullif(e.revision, 0), e.carried <> 0, e.reason, e.counterpart, nullif(e.more, '')
        FROM unnest(e_write, e_key, e_opens, e_at_ms, e_item, e_amount, e_balance, e_unique, e_revision, e_carried,
                    e_reason, e_counterpart, e_more)
          WITH ORDINALITY e (write, key, opens, at_ms, item, amount, balance, unique_id, revision, carried, reason,
                             counterpart, more, n)
        WHERE results[e.write] = 0 ORDER BY e.n;
      END IF;

      -- `taken` is -1 for a write that says nothing of waking.
      UPDATE tyr.records r
      SET format = this_format, epoch = w.epoch, stamp = w.stamp, stretch = r.stretch + w.carries,
        parcels = greatest(r.parcels - greatest(w.taken, 0), 0),
        due_ms = CASE WHEN w.taken < 0 THEN r.due_ms
                      WHEN w.is_full = 0 AND r.parcels > w.taken THEN 0
                      ELSE nullif(w.at_ms, 0) END
      FROM unnest(w_key, w_next_epoch, w_next_stamp, w_carries, w_taken, w_full, w_at_ms)
        WITH ORDINALITY w (key, epoch, stamp, carries, taken, is_full, at_ms, n)
      WHERE results[w.n] = 0 AND r.key = w.key;

      IF cardinality(m_write) > 0 THEN
        WITH posted AS (
          INSERT INTO tyr.inbox (key, parcel)
          SELECT m.key, m.parcel FROM unnest(m_write, m_to, m_parcel) WITH ORDINALITY m (write, key, parcel, n)
          WHERE results[m.write] = 0 ORDER BY m.n
          RETURNING key)
        UPDATE tyr.records r SET parcels = r.parcels + p.count, due_ms = 0
        FROM (SELECT key, count(*) FROM posted GROUP BY key) p WHERE r.key = p.key;
      END IF;

      IF erased IS NOT NULL THEN
        DELETE FROM tyr.parts WHERE key = ANY (erased);
        DELETE FROM tyr.ledger WHERE entity = ANY (erased);
      END IF;
      IF made || erased IS NOT NULL THEN
        DELETE FROM tyr.records WHERE key = ANY (made || erased) AND stamp = 0 AND parcels = 0;
      END IF;
      RETURN array_to_string(results, '');
    END $commit$;

    INSERT INTO tyr.migrations VALUES (1);
  END IF;
END $migrate$
