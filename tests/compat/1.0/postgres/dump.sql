
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA tyr;

CREATE FUNCTION tyr.commit(this_format bigint, w_key text[], w_set bigint[], w_epoch bigint[], w_stamp bigint[], w_next_epoch bigint[], w_next_stamp bigint[], w_guard text[], w_guard_epoch bigint[], w_carries bigint[], w_taken bigint[], w_full bigint[], w_at_ms bigint[], w_last bytea[], p_write bigint[], p_key text[], p_part bigint[], p_value bytea[], e_write bigint[], e_key text[], e_opens bigint[], e_at_ms bigint[], e_item bigint[], e_amount bigint[], e_balance bigint[], e_unique bigint[], e_revision bigint[], e_carried bigint[], e_reason text[], e_counterpart text[], e_more bytea[], m_write bigint[], m_to text[], m_parcel bytea[]) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
    END $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE tyr.inbox (
    key text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    parcel bytea NOT NULL
);

ALTER TABLE tyr.inbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tyr.inbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE tyr.ledger (
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    item bigint NOT NULL,
    amount bigint NOT NULL,
    balance bigint NOT NULL,
    unique_id bigint,
    revision bigint,
    stretch bigint NOT NULL,
    carried boolean NOT NULL,
    entity text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    counterpart text NOT NULL,
    more bytea
);

ALTER TABLE tyr.ledger ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tyr.ledger_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE tyr.migrations (
    version integer NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE tyr.parts (
    key text NOT NULL COLLATE pg_catalog."C",
    part bigint NOT NULL,
    value bytea NOT NULL
)
WITH (fillfactor='70');

CREATE TABLE tyr.records (
    key text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    format bigint DEFAULT 0 NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    stamp bigint DEFAULT 0 NOT NULL,
    stretch bigint DEFAULT 0 NOT NULL,
    parcels bigint DEFAULT 0 NOT NULL,
    due_ms bigint
)
WITH (fillfactor='70');

ALTER TABLE tyr.records ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tyr.records_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1000
);

COPY tyr.inbox (key, id, parcel) FROM stdin;
role:1257807741352213	10	\\x090ecdb8cd2293a9241204726f6c6518fcd2e2dad9db8a0b20ba9887b4ea313a240906cdb8cd2293a9241065180222150a0a6261672e576561706f6e120708051203416e6e421b0a096d61696c2e4e6f7465120e0a0c696e2074686520696e626f7848015001
\.

COPY tyr.ledger (id, at, item, amount, balance, unique_id, revision, stretch, carried, entity, reason, counterpart, more) FROM stdin;
1	2024-04-04 00:28:21.148+00	1	1000	1000	\N	\N	0	f	role:1257807741352213	bag	bag	\N
2	2024-04-04 00:28:21.18+00	1	1000	1000	\N	\N	0	f	role:1626595146914997	bag	bag	\N
3	2024-04-04 00:28:21.216+00	1	1000	1000	\N	\N	0	f	role:6239580770052476	bag	bag	\N
4	2024-04-04 00:28:21.245+00	1	1000	1000	\N	\N	0	f	role:3211727852582408	bag	bag	\N
5	2024-04-04 00:28:21.312+00	1	1000	1000	\N	\N	0	f	role:2617945861452977	bag	bag	\N
6	2024-04-04 00:28:21.561+00	1	500	1500	\N	\N	0	f	role:1257807741352213	admin.Grant	notice	\N
7	2024-04-04 00:28:21.62+00	2	9	9	\N	\N	0	f	order:4557416540023959375	orders.Order	payment	\N
8	2024-04-04 00:28:21.62+00	2	-9	0	\N	\N	0	f	order:4557416540023959375	orders.Order	role:3211727852582408	\N
9	2024-04-04 00:28:21.627+00	2	9	9	\N	\N	0	f	role:3211727852582408	payment	order:4557416540023959375	\N
10	2024-04-04 00:28:21.652+00	1	-2	1498	\N	\N	0	f	role:1257807741352213	shop.Buy	shop	\N
11	2024-04-04 00:28:21.652+00	2	2	2	\N	\N	0	f	role:1257807741352213	shop.Buy	shop	\N
12	2024-04-04 00:28:21.653+00	1	-100	1398	\N	\N	0	f	role:1257807741352213	shop.Buy	shop	\N
13	2024-04-04 00:28:21.653+00	101	1	1	2641804434119118086	\N	0	f	role:1257807741352213	shop.Buy	shop	\N
14	2024-04-04 00:28:21.653+00	101	1	1	2641804434119118087	\N	0	f	role:1257807741352213	shop.Buy	shop	\N
15	2024-04-04 00:28:21.653+00	1	0	1398	\N	\N	1	t	role:1257807741352213			\N
16	2024-04-04 00:28:21.653+00	2	0	2	\N	\N	1	t	role:1257807741352213			\N
17	2024-04-04 00:28:21.653+00	101	0	1	2641804434119118086	\N	1	t	role:1257807741352213			\N
18	2024-04-04 00:28:21.653+00	101	0	1	2641804434119118087	\N	1	t	role:1257807741352213			\N
19	2024-04-04 00:28:21.658+00	200	1	1	2641804434119118088	\N	1	f	role:1257807741352213	heirloom.Forge	heirloom	\N
20	2024-04-04 00:28:21.658+00	1	-100	1298	\N	\N	1	f	role:1257807741352213	heirloom.Forge	heirloom	\N
21	2024-04-04 00:28:21.659+00	1	-70	1228	\N	\N	1	f	role:1257807741352213	heirloom.Hoard	chest:1257807741352213	\N
22	2024-04-04 00:28:21.668+00	1	70	70	\N	\N	0	f	chest:1257807741352213	heirloom	role:1257807741352213	\N
23	2024-04-04 00:28:21.671+00	1	-25	1203	\N	\N	1	f	role:1257807741352213	guild.Deposit	guild:13341502733502307895	\N
24	2024-04-04 00:28:21.673+00	1	25	25	\N	\N	0	f	guild:13341502733502307895	guild	role:1257807741352213	\N
25	2024-04-04 00:28:21.711+00	1	-3	997	\N	\N	0	f	role:6239580770052476	shop.Buy	shop	\N
26	2024-04-04 00:28:21.711+00	2	3	3	\N	\N	0	f	role:6239580770052476	shop.Buy	shop	\N
27	2024-04-04 00:28:21.712+00	1	10	1007	\N	\N	0	f	role:6239580770052476	quests.Claim	quests	\N
28	2024-04-04 00:28:21.746+00	1	-11	1192	\N	\N	1	f	role:1257807741352213	mail.Send	role:6239580770052476	\N
29	2024-04-04 00:28:21.78+00	1	11	1018	\N	\N	0	f	role:6239580770052476	mail.Collect	role:1257807741352213	\N
30	2024-04-04 00:28:21.848+00	1	-12	1180	\N	\N	1	f	role:1257807741352213	mail.Send	role:6239580770052476	\N
31	2024-04-04 00:28:21.848+00	1	0	1180	\N	\N	2	t	role:1257807741352213			\N
32	2024-04-04 00:28:21.848+00	2	0	2	\N	\N	2	t	role:1257807741352213			\N
33	2024-04-04 00:28:21.848+00	101	0	1	2641804434119118086	\N	2	t	role:1257807741352213			\N
34	2024-04-04 00:28:21.848+00	101	0	1	2641804434119118087	\N	2	t	role:1257807741352213			\N
35	2024-04-04 00:28:21.848+00	200	0	1	2641804434119118088	\N	2	t	role:1257807741352213			\N
36	2024-04-04 00:28:21.849+00	101	-1	0	2641804434119118086	1	2	f	role:1257807741352213	mail.Send	role:6239580770052476	\N
37	2024-04-04 00:28:28.131+00	1	-13	1005	\N	\N	0	f	role:6239580770052476	mail.Send	role:3211727852582408	\N
38	2024-04-04 00:28:28.131+00	1	0	1005	\N	\N	1	t	role:6239580770052476			\N
39	2024-04-04 00:28:28.131+00	2	0	3	\N	\N	1	t	role:6239580770052476			\N
\.

COPY tyr.migrations (version, at) FROM stdin;
1	2024-04-04 00:28:21.008762+00
\.

COPY tyr.parts (key, part, value) FROM stdin;
login:name/ann	0	\\x08aafcc7d9cebc900c1203416e6e1a5d246172676f6e32696424763d3139246d3d382c743d312c703d3124545a513330557243634f716d3870635a485632356e772443706435652f516c5070516d50747a7146544e434c4b59344d7051617448633337524c72674c376c587a77
login:user/6827850895326762	0	\\x08a5e8b7b0061203416e6e
login:role-name/ann	0	\\x08aafcc7d9cebc900c1095f2f9fc82ff9d02
role:1257807741352213	0	\\x08aafcc7d9cebc900c1203416e6e
role:1257807741352213	257	\\x
role:1257807741352213	270	\\x
role:1257807741352213	260	\\x
role:1257807741352213	261	\\x
role:1257807741352213	1000001024	\\x0803
login:role-name/anna	0	\\x08aafcc7d9cebc900c10b5b9b38f93ecf102
login:roles/6827850895326762	0	\\x0a0e0895f2f9fc82ff9d021203416e6e0a0f08b5b9b38f93ecf1021204416e6e61
role:1626595146914997	0	\\x08aafcc7d9cebc900c1204416e6e61
role:1626595146914997	3	\\x
role:1626595146914997	40	\\x08011d000000402500000040
role:1626595146914997	41	\\x
role:1626595146914997	257	\\x
role:1626595146914997	270	\\x
role:1626595146914997	291	\\x
role:1626595146914997	260	\\x
role:1626595146914997	261	\\x
role:1626595146914997	263	\\x
role:1626595146914997	1024	\\x0a0d4275696c7420746f206c617374
role:1626595146914997	1000001024	\\x0803
role:1626595146914997	1	\\x0a01011202e8071801
role:1626595146914997	2	\\x089380f1d4a6a7850310031a200000000000000000000000000000000000000000000000000000000000000000
login:guest/M-KvWI63QwRWz60Gb6IMP1tcWH5IWns6Lhz-BDxrQ5s	0	\\x08f0fbf296f9e2f106
login:role-name/bob	0	\\x08f0fbf296f9e2f10610fcd2e2dad9db8a0b
login:roles/3878078759353840	0	\\x0a0e08fcd2e2dad9db8a0b1203426f62
role:6239580770052476	0	\\x08f0fbf296f9e2f1061203426f62
login:name/bob	0	\\x08f0fbf296f9e2f1061203426f621a5d246172676f6e32696424763d3139246d3d382c743d312c703d3124725a41496f73794f6c6958484f63614a454474596a672469505a2b565856317a656f6e397a6f6e527268584d6f356f584d54734e49393530504956394c3238546634
login:user/3878078759353840	0	\\x08a5e8b7b0061203426f62
role:6239580770052476	257	\\x
role:6239580770052476	270	\\x
role:6239580770052476	260	\\x
role:6239580770052476	261	\\x
role:6239580770052476	1024	\\x0a0d4275696c7420746f206c617374
role:6239580770052476	1000001024	\\x0803
login:guest/TFNFa2aCVwhzR3FiGgJfKW-Y3gGK5eSdMqdHqp2gqNU	0	\\x08e9adaaabf8d38e0a
login:user/5693956346779369	0	\\x08a5e8b7b006
login:role-name/cat	0	\\x08e9adaaabf8d38e0a1088ec92cecaa1da05
login:roles/5693956346779369	0	\\x0a0e0888ec92cecaa1da051203436174
role:3211727852582408	0	\\x08e9adaaabf8d38e0a1203436174
role:3211727852582408	41	\\x
role:3211727852582408	257	\\x
role:3211727852582408	270	\\x
role:3211727852582408	291	\\x
role:3211727852582408	260	\\x
role:3211727852582408	261	\\x
role:3211727852582408	263	\\x
role:3211727852582408	1024	\\x0a0d4275696c7420746f206c617374
role:3211727852582408	1000001024	\\x0803
role:6239580770052476	41	\\x0a0e0a045370616d1a066b6565706572
role:6239580770052476	291	\\x08b7bcbb82ccc1a293b90112074b656570657273
role:6239580770052476	3	\\x
role:1257807741352213	41	\\x121608b9e586b4ea31100118f40322087469636b65742d31
role:6239580770052476	40	\\x08011d000000402500000040
role:1257807741352213	40	\\x08021d000000402500000040
role:3211727852582408	40	\\x08011d000000402500000040
role:3211727852582408	1	\\x0a0201021203e807091802
role:6239580770052476	2	\\x08aead99d8a6a7850310041a201000000000000000000000000000000000000000000000000000000000000000
role:1257807741352213	263	\\x0a0408011002
role:1257807741352213	1024	\\x0a0d4275696c7420746f206c6173741001
role:1257807741352213	291	\\x08b7bcbb82ccc1a293b90112074b656570657273
role:6239580770052476	1	\\x0a0201021203ed0703
role:3211727852582408	3	\\x
role:6239580770052476	263	\\x0a06080110031801
role:1257807741352213	1	\\x0a02010212039c09021801
role:3211727852582408	2	\\x08c7aa9ed8a6a7850310041a201000000000000000000000000000000000000000000000000000000000000000
role:1257807741352213	2	\\x08c4f899d5a6a7850310051a203000000000000000000000000000000000000000000000000000000000000000
role:1257807741352213	3	\\x28de9987b4ea31
login:1025/dan	0	\\x0801
login:outside/OaqZGYrQtiElqOFrpj923EHCDYQ-v5QwVPkOJcee4oU	0	\\x08aee9e0d49ee7970c
login:user/6860101794673838	0	\\x08a5e8b7b006
login:role-name/dan	0	\\x08aee9e0d49ee7970c10a9a7afe7d1c1fb02
login:roles/6860101794673838	0	\\x0a0e08a9a7afe7d1c1fb02120344616e
role:1669114970756009	0	\\x08aee9e0d49ee7970c120344616e
login:name/troll	0	\\x08e1e4e8ba97a8c409120554726f6c6c1a5d246172676f6e32696424763d3139246d3d382c743d312c703d3124383833583144454c614d6b7a37674937626736396767247a676c6b385866505575626c37726d4574795155354e77395967774b6e662b2b70476733756a7859687a45
login:user/5366997430448737	0	\\x08a5e8b7b006120554726f6c6c
login:role-name/troll	0	\\x08e1e4e8ba97a8c40910b1e9f3a8a0a0d304
login:roles/5366997430448737	0	\\x0a1008b1e9f3a8a0a0d304120554726f6c6c
role:2617945861452977	0	\\x08e1e4e8ba97a8c409120554726f6c6c
login:admin/5366997430448737	0	\\x0a120a084368656174696e671a066b6565706572
login:admin/bans	0	\\x0a0908e1e4e8ba97a8c409
login:admin/6827850895326762	0	\\x1801
login:admin/door	0	\\x0a14436c6f73656420666f7220746865206e69676874
role:2617945861452977	3	\\x
role:2617945861452977	40	\\x08011d000000402500000040
role:2617945861452977	41	\\x
role:2617945861452977	257	\\x
role:2617945861452977	270	\\x
role:2617945861452977	291	\\x
role:2617945861452977	260	\\x
role:2617945861452977	261	\\x
role:2617945861452977	263	\\x
role:2617945861452977	1024	\\x0a0d4275696c7420746f206c617374
role:2617945861452977	1000001024	\\x0803
role:2617945861452977	1	\\x0a01011202e8071801
role:2617945861452977	2	\\x088196f9d4a6a7850310031a200000000000000000000000000000000000000000000000000000000000000000
zone:2	40	\\x
zone:2	41	\\x0a07776f726c642d31
zone:2	262	\\x
order:4557416540023959375	280	\\x0a03412d311088ec92cecaa1da051a0408021009
order:4557416540023959375	1	\\x1802
role:1257807741352213	6	\\x0a140880081205616c61726d18012080d0c6cc9ed301
chest:1257807741352213	5	\\x
chest:1257807741352213	1	\\x0a01011201461801
role:1257807741352213	12	\\x08021801
guild:13341502733502307895	1	\\x0a01011201191801
zone:2	1024	\\x0a0c416e6e207761732068657265
guild:13341502733502307895	291	\\x0a074b6565706572731095f2f9fc82ff9d021a0e0895f2f9fc82ff9d021203416e6e1a0e08fcd2e2dad9db8a0b1203426f62
guild:13341502733502307895	5	\\x
role:1257807741352213	4	\\x0a220907cdb8cd2293a924106522150a0a6261672e576561706f6e120708051203416e6e0a2c0908cdb8cd2293a92410c801221e0a0e686569726c6f6f6d2e466f726765120c0801120846c3bc7220416e6e
zone:1	40	\\x
zone:1	41	\\x
zone:1	262	\\x
zone:1	1024	\\x
role:1257807741352213	5	\\x0a3c090dcdb8cd2293a9241204726f6c6518fcd2e2dad9db8a0b20d68087b4ea312a010132010c42130a096d61696c2e4e6f746512060a0468656c644801
role:6239580770052476	5	\\x
role:6239580770052476	6	\\x
role:3211727852582408	5	\\x0a3d090fcdb8cd2293a9241204726f6c6518fcd2e2dad9db8a0b20e39887b4ea312a010132010d42160a096d61696c2e4e6f746512090a076f766572647565
role:3211727852582408	6	\\x0a1f088f021209756e636c61696d6564188f9ae3edace4e4d424209db087b4ea310a130880081205616c61726d180120eeb087b4ea310a2408800812076d6f726e696e67180220c08793d8ea312a0a417369612f546f6b796f308603
\.

COPY tyr.records (key, id, format, epoch, stamp, stretch, parcels, due_ms) FROM stdin;
login:name/ann	1	1	0	-7484726153952175815	0	0	\N
login:user/6827850895326762	2	1	0	-7484726153952175814	0	0	\N
login:role-name/ann	3	1	0	-7484726153952175813	0	0	\N
order:4557416540023959375	1030	1	1	-7868280836866738713	0	0	\N
chest:1257807741352213	1043	1	1	-7868280836866738712	0	0	\N
zone:1	1001	1	1	-7868280836866738711	0	0	\N
login:role-name/anna	6	1	0	-7484726153952175810	0	0	\N
login:roles/6827850895326762	4	1	0	-7484726153952175809	0	0	\N
role:1626595146914997	8	1	1	-7868280836866738928	0	0	\N
login:guest/M-KvWI63QwRWz60Gb6IMP1tcWH5IWns6Lhz-BDxrQ5s	9	1	0	-7484726153952175807	0	0	\N
login:role-name/bob	11	1	0	-7484726153952175805	0	0	\N
login:roles/3878078759353840	12	1	0	-7484726153952175804	0	0	\N
login:name/bob	14	1	0	-7484726153952175802	0	0	\N
login:user/3878078759353840	10	1	0	-7484726153952175801	0	0	\N
login:guest/TFNFa2aCVwhzR3FiGgJfKW-Y3gGK5eSdMqdHqp2gqNU	16	1	0	-7484726153952175800	0	0	\N
login:user/5693956346779369	17	1	0	-7484726153952175799	0	0	\N
login:role-name/cat	18	1	0	-7484726153952175798	0	0	\N
login:roles/5693956346779369	19	1	0	-7484726153952175797	0	0	\N
role:1257807741352213	5	1	7	924596700504670012	2	1	7258118400000
login:1025/dan	21	1	0	-7484726153952175795	0	0	\N
login:outside/OaqZGYrQtiElqOFrpj923EHCDYQ-v5QwVPkOJcee4oU	22	1	0	-7484726153952175794	0	0	\N
login:user/6860101794673838	23	1	0	-7484726153952175793	0	0	\N
role:6239580770052476	13	1	74	-7868280836866738718	1	0	\N
role:3211727852582408	20	1	3	-7868280836866738714	0	0	1712190511133
login:role-name/dan	24	1	0	-7484726153952175792	0	0	\N
login:roles/6860101794673838	25	1	0	-7484726153952175791	0	0	\N
role:1669114970756009	26	1	0	-7484726153952175790	0	0	\N
login:name/troll	27	1	0	-7484726153952175789	0	0	\N
login:user/5366997430448737	28	1	0	-7484726153952175788	0	0	\N
login:role-name/troll	29	1	0	-7484726153952175787	0	0	\N
login:roles/5366997430448737	30	1	0	-7484726153952175786	0	0	\N
role:2617945861452977	31	1	1	-7868280836866738922	0	0	\N
login:admin/5366997430448737	32	1	0	-7484726153952175784	0	0	\N
login:admin/bans	33	1	0	-7484726153952175783	0	0	\N
login:admin/6827850895326762	34	1	0	-7484726153952175782	0	0	\N
login:admin/door	35	1	0	-7484726153952175781	0	0	\N
guild:13341502733502307895	2003	1	1	924596700504670011	0	0	\N
zone:2	2001	1	1	924596700504670013	0	0	\N
\.

SELECT pg_catalog.setval('tyr.inbox_id_seq', 11, true);

SELECT pg_catalog.setval('tyr.ledger_id_seq', 39, true);

SELECT pg_catalog.setval('tyr.records_id_seq', 3000, true);

ALTER TABLE ONLY tyr.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (key, id);

ALTER TABLE ONLY tyr.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (entity, stretch, id);

ALTER TABLE ONLY tyr.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY tyr.parts
    ADD CONSTRAINT parts_pkey PRIMARY KEY (key, part);

ALTER TABLE ONLY tyr.records
    ADD CONSTRAINT records_id_key UNIQUE (id);

ALTER TABLE ONLY tyr.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (key);

CREATE INDEX ledger_at_idx ON tyr.ledger USING brin (at);

CREATE INDEX records_due_ms_key_idx ON tyr.records USING btree (due_ms, key) WHERE (due_ms IS NOT NULL);

