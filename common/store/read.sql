-- One statement, so one instant. $1 is the key, $2 whether to read parts, $3 how many parcels, and $4 whether to read
-- the ledger. Rows come as the record, its parts, its parcels and its entries, which the first column tells apart.
WITH record AS (SELECT * FROM tyr.records WHERE key = $1::text)
SELECT 0::bigint, format, epoch, stamp, parcels, CASE due_ms WHEN 0 THEN 1 ELSE due_ms END,
       NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, NULL::text, NULL::bytea
FROM record
UNION ALL
SELECT 1, part, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, value
FROM tyr.parts WHERE key = $1 AND $2::bigint <> 0
UNION ALL
(SELECT 2, id, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, parcel
 FROM tyr.inbox WHERE key = $1 ORDER BY id LIMIT $3::bigint)
UNION ALL
SELECT 3, id, (extract(epoch FROM at) * 1000)::bigint, item, amount, balance, unique_id, revision, carried::int,
       reason, counterpart, more
FROM tyr.ledger WHERE entity = $1 AND stretch >= (SELECT stretch - 1 FROM record) AND $4::bigint <> 0
ORDER BY 1, 2
