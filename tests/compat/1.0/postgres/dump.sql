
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
role:5517011144486877	10	\\x098736c56ce1cd87e51204726f6c651893edd1a3b9d5aa0620c0c1b7faaa343a24097f36c56ce1cd87e51065180222150a0a6261672e576561706f6e120708051203416e6e421b0a096d61696c2e4e6f7465120e0a0c696e2074686520696e626f7848015001
\.

COPY tyr.ledger (id, at, item, amount, balance, unique_id, revision, stretch, carried, entity, reason, counterpart, more) FROM stdin;
1	2026-12-25 22:23:59.416+00	1	1000	1000	\N	\N	0	f	role:5517011144486877	bag	bag	\N
2	2026-12-25 22:23:59.461+00	1	1000	1000	\N	\N	0	f	role:1280320650523160	bag	bag	\N
3	2026-12-25 22:23:59.51+00	1	1000	1000	\N	\N	0	f	role:3565353627317907	bag	bag	\N
4	2026-12-25 22:23:59.56+00	1	1000	1000	\N	\N	0	f	role:1339192382458807	bag	bag	\N
5	2026-12-25 22:23:59.625+00	1	1000	1000	\N	\N	0	f	role:6959214984132135	bag	bag	\N
6	2026-12-25 22:23:59.846+00	1	500	1500	\N	\N	0	f	role:5517011144486877	admin.Grant	notice	\N
7	2026-12-25 22:23:59.92+00	2	9	9	\N	\N	0	f	order:4557416540023959375	orders.Order	payment	\N
8	2026-12-25 22:23:59.92+00	2	-9	0	\N	\N	0	f	order:4557416540023959375	orders.Order	role:1339192382458807	\N
9	2026-12-25 22:23:59.936+00	2	9	9	\N	\N	0	f	role:1339192382458807	payment	order:4557416540023959375	\N
10	2026-12-25 22:23:59.96+00	1	-2	1498	\N	\N	0	f	role:5517011144486877	shop.Buy	shop	\N
11	2026-12-25 22:23:59.96+00	2	2	2	\N	\N	0	f	role:5517011144486877	shop.Buy	shop	\N
12	2026-12-25 22:23:59.964+00	1	-100	1398	\N	\N	0	f	role:5517011144486877	shop.Buy	shop	\N
13	2026-12-25 22:23:59.964+00	101	1	1	-1907329549091916161	\N	0	f	role:5517011144486877	shop.Buy	shop	\N
14	2026-12-25 22:23:59.964+00	101	1	1	-1907329549091916160	\N	0	f	role:5517011144486877	shop.Buy	shop	\N
15	2026-12-25 22:23:59.964+00	1	0	1398	\N	\N	1	t	role:5517011144486877			\N
16	2026-12-25 22:23:59.964+00	2	0	2	\N	\N	1	t	role:5517011144486877			\N
17	2026-12-25 22:23:59.964+00	101	0	1	-1907329549091916161	\N	1	t	role:5517011144486877			\N
18	2026-12-25 22:23:59.964+00	101	0	1	-1907329549091916160	\N	1	t	role:5517011144486877			\N
19	2026-12-25 22:23:59.968+00	200	1	1	-1907329549091916159	\N	1	f	role:5517011144486877	heirloom.Forge	heirloom	\N
20	2026-12-25 22:23:59.968+00	1	-100	1298	\N	\N	1	f	role:5517011144486877	heirloom.Forge	heirloom	\N
21	2026-12-25 22:23:59.972+00	1	-70	1228	\N	\N	1	f	role:5517011144486877	heirloom.Hoard	chest:5517011144486877	\N
22	2026-12-25 22:23:59.979+00	1	70	70	\N	\N	0	f	chest:5517011144486877	heirloom	role:5517011144486877	\N
23	2026-12-25 22:23:59.998+00	1	-25	1203	\N	\N	1	f	role:5517011144486877	guild.Deposit	guild:13341502733502307895	\N
24	2026-12-25 22:24:00+00	1	25	25	\N	\N	0	f	guild:13341502733502307895	guild	role:5517011144486877	\N
25	2026-12-25 22:24:00.061+00	1	-3	997	\N	\N	0	f	role:3565353627317907	shop.Buy	shop	\N
26	2026-12-25 22:24:00.061+00	2	3	3	\N	\N	0	f	role:3565353627317907	shop.Buy	shop	\N
27	2026-12-25 22:24:00.063+00	1	10	1007	\N	\N	0	f	role:3565353627317907	quests.Claim	quests	\N
28	2026-12-25 22:24:00.108+00	1	-11	1192	\N	\N	1	f	role:5517011144486877	mail.Send	role:3565353627317907	\N
29	2026-12-25 22:24:00.137+00	1	11	1018	\N	\N	0	f	role:3565353627317907	mail.Collect	role:5517011144486877	\N
30	2026-12-25 22:24:00.225+00	1	-12	1180	\N	\N	1	f	role:5517011144486877	mail.Send	role:3565353627317907	\N
31	2026-12-25 22:24:00.225+00	1	0	1180	\N	\N	2	t	role:5517011144486877			\N
32	2026-12-25 22:24:00.225+00	2	0	2	\N	\N	2	t	role:5517011144486877			\N
33	2026-12-25 22:24:00.225+00	101	0	1	-1907329549091916161	\N	2	t	role:5517011144486877			\N
34	2026-12-25 22:24:00.225+00	101	0	1	-1907329549091916160	\N	2	t	role:5517011144486877			\N
35	2026-12-25 22:24:00.225+00	200	0	1	-1907329549091916159	\N	2	t	role:5517011144486877			\N
36	2026-12-25 22:24:00.227+00	101	-1	0	-1907329549091916161	1	2	f	role:5517011144486877	mail.Send	role:3565353627317907	\N
37	2026-12-25 22:24:06.469+00	1	-13	1005	\N	\N	0	f	role:3565353627317907	mail.Send	role:1339192382458807	\N
38	2026-12-25 22:24:06.469+00	1	0	1005	\N	\N	1	t	role:3565353627317907			\N
39	2026-12-25 22:24:06.469+00	2	0	3	\N	\N	1	t	role:3565353627317907			\N
\.

COPY tyr.migrations (version, at) FROM stdin;
1	2026-12-25 22:23:59.276812+00
\.

COPY tyr.parts (key, part, value) FROM stdin;
login:name/ann	0	\\x08fbefbebfa2acca041203416e6e1a5d246172676f6e32696424763d3139246d3d382c743d312c703d31245a7657536c503468715834504552474c76496c3434412475723964496b34534962336e77554c4f71396a725475616a4f6f7344567a654f63496b4b794e336f4c694d
login:user/2578776343951355	0	\\x08ffd9bbd9061203416e6e
login:role-name/ann	0	\\x08fbefbebfa2acca0410dddff48b94b6e609
role:5517011144486877	0	\\x08fbefbebfa2acca041203416e6e
role:5517011144486877	257	\\x
role:5517011144486877	270	\\x
role:5517011144486877	260	\\x
role:5517011144486877	261	\\x
role:5517011144486877	1000001024	\\x0803
login:role-name/anna	0	\\x08fbefbebfa2acca041098e4ca8c9e8ea302
login:roles/2578776343951355	0	\\x0a0e08dddff48b94b6e6091203416e6e0a0f0898e4ca8c9e8ea3021204416e6e61
role:1280320650523160	0	\\x08fbefbebfa2acca041204416e6e61
role:1280320650523160	3	\\x
role:1280320650523160	40	\\x08011d000000402500000040
role:1280320650523160	41	\\x
role:1280320650523160	257	\\x
role:1280320650523160	270	\\x
role:1280320650523160	291	\\x
role:1280320650523160	260	\\x
role:1280320650523160	261	\\x
role:1280320650523160	263	\\x
role:1280320650523160	1024	\\x0a0d4275696c7420746f206c617374
role:1280320650523160	1000001024	\\x0803
role:1280320650523160	1	\\x0a01011202e8071801
role:1280320650523160	2	\\x08d292b3beccef980310031a200000000000000000000000000000000000000000000000000000000000000000
login:guest/oitkEo3UIVwkajF4GH1LSLqd0tbCKFIZaqd9Na0IBcc	0	\\x089cf7b6a186e3c306
login:role-name/bob	0	\\x089cf7b6a186e3c3061093edd1a3b9d5aa06
login:roles/3675772131589020	0	\\x0a0e0893edd1a3b9d5aa061203426f62
role:3565353627317907	0	\\x089cf7b6a186e3c3061203426f62
login:name/bob	0	\\x089cf7b6a186e3c3061203426f621a5d246172676f6e32696424763d3139246d3d382c743d312c703d312478685944396f696b576b542f754e6a59366a584864672465696272706f4b722b4354567a66684e4f4c776372564242467337754d6a656856427755334152786e4e38
login:user/3675772131589020	0	\\x08ffd9bbd9061203426f62
role:3565353627317907	257	\\x
role:3565353627317907	270	\\x
role:3565353627317907	260	\\x
role:3565353627317907	261	\\x
role:3565353627317907	1024	\\x0a0d4275696c7420746f206c617374
role:3565353627317907	1000001024	\\x0803
login:guest/6dhke3YlCISyb3stmhHOPYpcr5Wmo4BkgSXMZUCbgkw	0	\\x08aea791bbf3da8b05
login:user/2866251649274798	0	\\x08ffd9bbd906
login:role-name/cat	0	\\x08aea791bbf3da8b0510b797f8b1d0bfb002
login:roles/2866251649274798	0	\\x0a0e08b797f8b1d0bfb0021203436174
role:1339192382458807	0	\\x08aea791bbf3da8b051203436174
role:1339192382458807	41	\\x
role:1339192382458807	257	\\x
role:1339192382458807	270	\\x
role:1339192382458807	291	\\x
role:1339192382458807	260	\\x
role:1339192382458807	261	\\x
role:1339192382458807	263	\\x
role:1339192382458807	1024	\\x0a0d4275696c7420746f206c617374
role:1339192382458807	1000001024	\\x0803
role:3565353627317907	2	\\x08de89dfc1ccef980310041a201000000000000000000000000000000000000000000000000000000000000000
role:3565353627317907	41	\\x0a0e0a045370616d1a066b6565706572
role:3565353627317907	291	\\x08b7bcbb82ccc1a293b90112074b656570657273
role:3565353627317907	3	\\x
role:5517011144486877	41	\\x121608e68eb7faaa34100118f40322087469636b65742d31
role:5517011144486877	40	\\x08021d000000402500000040
role:3565353627317907	40	\\x08011d000000402500000040
role:1339192382458807	40	\\x08011d000000402500000040
role:1339192382458807	1	\\x0a0201021203e807091802
role:1339192382458807	2	\\x08f1cde5c1ccef980310041a201000000000000000000000000000000000000000000000000000000000000000
role:5517011144486877	263	\\x0a0408011002
role:5517011144486877	1024	\\x0a0d4275696c7420746f206c6173741001
role:5517011144486877	291	\\x08b7bcbb82ccc1a293b90112074b656570657273
role:3565353627317907	1	\\x0a0201021203ed0703
role:1339192382458807	3	\\x
role:3565353627317907	263	\\x0a06080110031801
role:5517011144486877	1	\\x0a02010212039c09021801
role:5517011144486877	2	\\x08e1eee1beccef980310051a203000000000000000000000000000000000000000000000000000000000000000
role:5517011144486877	3	\\x28ddc3b7faaa34
login:1025/dan	0	\\x0801
login:outside/OaqZGYrQtiElqOFrpj923EHCDYQ-v5QwVPkOJcee4oU	0	\\x08b294b9bedea5da0c
login:user/7152520301267506	0	\\x08ffd9bbd906
login:role-name/dan	0	\\x08b294b9bedea5da0c10ac9deadb8c81ad02
login:roles/7152520301267506	0	\\x0a0e08ac9deadb8c81ad02120344616e
role:1323849773387436	0	\\x08b294b9bedea5da0c120344616e
login:name/troll	0	\\x08d2aca4e69eadd908120554726f6c6c1a5d246172676f6e32696424763d3139246d3d382c743d312c703d312472505859574378684a725a65393376746c662f4a766724746a6c4c6770676f2b6d68713258563747566d52596c5157556c64382b6f733337622f79624750706c546f
login:user/4896580222654034	0	\\x08ffd9bbd906120554726f6c6c
login:role-name/troll	0	\\x08d2aca4e69eadd90810a7ecad88e8abae0c
login:roles/4896580222654034	0	\\x0a1008a7ecad88e8abae0c120554726f6c6c
role:6959214984132135	0	\\x08d2aca4e69eadd908120554726f6c6c
login:admin/4896580222654034	0	\\x0a120a084368656174696e671a066b6565706572
login:admin/bans	0	\\x0a0908d2aca4e69eadd908
login:admin/2578776343951355	0	\\x1801
login:admin/door	0	\\x0a14436c6f73656420666f7220746865206e69676874
role:6959214984132135	3	\\x
role:6959214984132135	40	\\x08011d000000402500000040
role:6959214984132135	41	\\x
role:6959214984132135	257	\\x
role:6959214984132135	270	\\x
role:6959214984132135	291	\\x
role:6959214984132135	260	\\x
role:6959214984132135	261	\\x
role:6959214984132135	263	\\x
role:6959214984132135	1024	\\x0a0d4275696c7420746f206c617374
role:6959214984132135	1000001024	\\x0803
role:6959214984132135	1	\\x0a01011202e8071801
role:6959214984132135	2	\\x08b1c6bdbeccef980310031a200000000000000000000000000000000000000000000000000000000000000000
zone:2	40	\\x
zone:2	41	\\x0a07776f726c642d31
zone:2	262	\\x
order:4557416540023959375	280	\\x0a03412d3110b797f8b1d0bfb0021a0408021009
order:4557416540023959375	1	\\x1802
role:5517011144486877	6	\\x0a140880081205616c61726d18012080d0c6cc9ed301
chest:5517011144486877	5	\\x
chest:5517011144486877	1	\\x0a01011201461801
role:5517011144486877	12	\\x08021801
guild:13341502733502307895	1	\\x0a01011201191801
zone:2	1024	\\x0a0c416e6e207761732068657265
guild:13341502733502307895	291	\\x0a074b65657065727310dddff48b94b6e6091a0e08dddff48b94b6e6091203416e6e1a0e0893edd1a3b9d5aa061203426f62
guild:13341502733502307895	5	\\x
role:5517011144486877	4	\\x0a22098036c56ce1cd87e5106522150a0a6261672e576561706f6e120708051203416e6e0a2c098136c56ce1cd87e510c801221e0a0e686569726c6f6f6d2e466f726765120c0801120846c3bc7220416e6e
zone:1	40	\\x
zone:1	41	\\x
zone:1	262	\\x
zone:1	1024	\\x
role:5517011144486877	5	\\x0a3c098636c56ce1cd87e51204726f6c651893edd1a3b9d5aa0620f5a9b7faaa342a010132010c42130a096d61696c2e4e6f746512060a0468656c644801
role:3565353627317907	5	\\x
role:3565353627317907	6	\\x
role:1339192382458807	5	\\x0a3d098836c56ce1cd87e51204726f6c651893edd1a3b9d5aa0620c5c2b7faaa342a010132010d42160a096d61696c2e4e6f746512090a076f766572647565
role:1339192382458807	6	\\x0a20088f021209756e636c61696d65641888ed94e696bcf3c3e5012081dab7faaa340a130880081205616c61726d180120e9dab7faaa340a2408800812076d6f726e696e67180220c0e78aa2ab342a0a417369612f546f6b796f308603
\.

COPY tyr.records (key, id, format, epoch, stamp, stretch, parcels, due_ms) FROM stdin;
login:name/ann	1	1	0	-475146695599131812	0	0	\N
login:user/2578776343951355	2	1	0	-475146695599131811	0	0	\N
login:role-name/ann	3	1	0	-475146695599131810	0	0	\N
login:role-name/anna	6	1	0	-475146695599131807	0	0	\N
login:roles/2578776343951355	4	1	0	-475146695599131806	0	0	\N
role:1280320650523160	8	1	1	-2330488618777909337	0	0	\N
login:guest/oitkEo3UIVwkajF4GH1LSLqd0tbCKFIZaqd9Na0IBcc	9	1	0	-475146695599131804	0	0	\N
login:role-name/bob	11	1	0	-475146695599131802	0	0	\N
login:roles/3675772131589020	12	1	0	-475146695599131801	0	0	\N
login:name/bob	14	1	0	-475146695599131799	0	0	\N
login:user/3675772131589020	10	1	0	-475146695599131798	0	0	\N
login:guest/6dhke3YlCISyb3stmhHOPYpcr5Wmo4BkgSXMZUCbgkw	16	1	0	-475146695599131797	0	0	\N
login:user/2866251649274798	17	1	0	-475146695599131796	0	0	\N
login:role-name/cat	18	1	0	-475146695599131795	0	0	\N
login:roles/2866251649274798	19	1	0	-475146695599131794	0	0	\N
login:1025/dan	21	1	0	-475146695599131792	0	0	\N
login:outside/OaqZGYrQtiElqOFrpj923EHCDYQ-v5QwVPkOJcee4oU	22	1	0	-475146695599131791	0	0	\N
login:user/7152520301267506	23	1	0	-475146695599131790	0	0	\N
role:3565353627317907	13	1	63	-2330488618777909155	1	0	\N
role:1339192382458807	20	1	3	-2330488618777909150	0	0	1798237449473
order:4557416540023959375	1030	1	1	-2330488618777909149	0	0	\N
guild:13341502733502307895	1050	1	1	-2330488618777909148	0	0	\N
zone:1	1001	1	1	-2330488618777909147	0	0	\N
chest:5517011144486877	1043	1	1	7419929104772069855	0	0	\N
role:5517011144486877	5	1	7	7419929104772069856	2	1	7258118400000
login:role-name/dan	24	1	0	-475146695599131789	0	0	\N
login:roles/7152520301267506	25	1	0	-475146695599131788	0	0	\N
role:1323849773387436	26	1	0	-475146695599131787	0	0	\N
login:name/troll	27	1	0	-475146695599131786	0	0	\N
login:user/4896580222654034	28	1	0	-475146695599131785	0	0	\N
login:role-name/troll	29	1	0	-475146695599131784	0	0	\N
login:roles/4896580222654034	30	1	0	-475146695599131783	0	0	\N
role:6959214984132135	31	1	1	-2330488618777909331	0	0	\N
login:admin/4896580222654034	32	1	0	-475146695599131781	0	0	\N
login:admin/bans	33	1	0	-475146695599131780	0	0	\N
login:admin/2578776343951355	34	1	0	-475146695599131779	0	0	\N
login:admin/door	35	1	0	-475146695599131778	0	0	\N
zone:2	2001	1	1	7419929104772069857	0	0	\N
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

