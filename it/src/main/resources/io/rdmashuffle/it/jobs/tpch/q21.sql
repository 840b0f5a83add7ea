-- Q21: suppliers who kept orders waiting
SELECT s_name, count(*) AS numwait
FROM supplier
JOIN lineitem late ON late.l_suppkey = s_suppkey
JOIN orders ON o_orderkey = late.l_orderkey
JOIN nation ON n_nationkey = s_nationkey
WHERE n_name = 'SAUDI ARABIA' AND o_orderstatus = 'F' AND late.l_receiptdate > late.l_commitdate
  AND EXISTS (
    SELECT 1 FROM lineitem peer
    WHERE peer.l_orderkey = late.l_orderkey AND peer.l_suppkey <> late.l_suppkey)
  AND NOT EXISTS (
    SELECT 1 FROM lineitem peer
    WHERE peer.l_orderkey = late.l_orderkey AND peer.l_suppkey <> late.l_suppkey
      AND peer.l_receiptdate > peer.l_commitdate)
GROUP BY s_name
ORDER BY numwait DESC, s_name
LIMIT 100
