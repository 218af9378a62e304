-- SQLite: a table, an index and a grouping that sorts, with a large cache.
PRAGMA cache_size = -200000;
PRAGMA temp_store = memory;
CREATE TABLE orders AS
  SELECT value AS id, value * 7919 % 50021 AS customer, value * 31 % 997 AS price, printf('%080d', value) AS note
  FROM generate_series(1, 400000);
CREATE INDEX by_customer ON orders(customer, price);
SELECT price, count(DISTINCT customer), max(note) FROM orders GROUP BY price ORDER BY 2 DESC, 1 LIMIT 5;
SELECT hex(sha3(group_concat(note))) FROM orders;
