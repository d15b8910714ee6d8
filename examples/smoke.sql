CREATE TABLE pet (id, name, age, owner)
INSERT INTO pet VALUES (1, 'Rex', 3, 'Ann')
INSERT INTO pet VALUES (2, 'Tom', 2 * 5.5, NULL)
INSERT INTO pet VALUES (3, 'Bo' || 'b', 7, 'Ann')
SELECT upper(name), age + 1 FROM pet WHERE id = 2 AND age >= 1
SELECT owner, count(id), sum(age), max(name) FROM pet WHERE age > 2 GROUP BY owner ORDER BY 2 DESC LIMIT 5
SELECT left(name, 1), coalesce(owner, 'stray'), abs(age - 9) FROM pet WHERE name LIKE '%o%' ORDER BY 1
UPDATE pet SET age = age + 1 WHERE name = 'Rex'
DELETE FROM pet WHERE id % 2 = 0 OR owner IS NULL
