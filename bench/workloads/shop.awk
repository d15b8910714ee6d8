# Prints n rounds of a shop's short transactions and reports for MariaDB, one statement a line. What the reads return
# is folded into @digest, which is exported at the end with a summary of each table.
function pick(limit) { seed = (seed * 16807) % 2147483647; return seed % limit }
function fold(values) { print "SET @digest = crc32(concat_ws(',', @digest, " values "));" }
BEGIN {
  seed = 42
  print "CREATE DATABASE shop;"
  print "USE shop;"
  print "SET @digest = 0, timestamp = 1700000000;"
  print "CREATE TABLE account (id int PRIMARY KEY, branch int NOT NULL, balance decimal(12,2) NOT NULL, name varchar(40), KEY (branch, balance), KEY (name)) TRANSACTIONAL=0;"
  print "CREATE TABLE branch (id int PRIMARY KEY, balance bigint NOT NULL, city varchar(20)) ENGINE=MEMORY;"
  print "CREATE TABLE history (id int AUTO_INCREMENT PRIMARY KEY, account int, delta int, at datetime, note varchar(60), KEY (account)) TRANSACTIONAL=0;"
  print "CREATE TABLE stock (item int PRIMARY KEY, sold int NOT NULL) ENGINE=MEMORY;"
  print "INSERT INTO account WITH RECURSIVE s(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM s WHERE i < 49) SELECT a.i * 50 + b.i, b.i, 0, concat('name ', a.i * 50 + b.i) FROM s a, s b WHERE a.i < 40 ORDER BY 1;"
  print "INSERT INTO branch SELECT id, 0, concat('city ', id % 7) FROM account WHERE id < 50;"
  print "PREPARE lookup FROM 'SELECT id, name, balance FROM account WHERE id = ?';"
  for (i = 0; i < n; i++) {
    a = pick(2000); d = pick(1000) - 500
    print "BEGIN;"
    printf "SELECT balance, upper(name) INTO @balance, @name FROM account WHERE id = %d FOR UPDATE;\n", a
    printf "UPDATE account SET balance = balance + %d.25 WHERE id = %d;\n", d, a
    printf "UPDATE branch SET balance = balance + %d WHERE id = %d;\n", d, a % 50
    printf "INSERT INTO history (account, delta, at, note) VALUES (%d, %d, now() + INTERVAL %d MINUTE, 'transfer %d');\n", a, d, i, i
    printf "INSERT INTO stock VALUES (%d, 1) ON DUPLICATE KEY UPDATE sold = sold + 1;\n", pick(300)
    print "COMMIT;"
    printf "EXECUTE lookup USING %d;\n", pick(2000)
    printf "SELECT id, balance FROM account WHERE name = 'name %d';\n", pick(2000)
    printf "SELECT a.name, b.city, sum(h.delta) INTO @top, @city, @sum FROM account a JOIN branch b ON b.id = a.branch LEFT JOIN history h ON h.account = a.id WHERE a.id BETWEEN %d AND %d GROUP BY a.id ORDER BY 3 DESC, 1 LIMIT 1;\n", a, a + 5
    fold("@balance, @name, @top, @city, @sum")
    if (i % 4 == 0) printf "SELECT note, date_format(at, '%%d %%b') FROM history WHERE account IN (%d, %d, %d) ORDER BY at DESC LIMIT 5;\n", a, pick(2000), pick(2000)
    if (i % 10 == 0) {
      printf "SELECT count(*), max(balance) INTO @count, @most FROM account WHERE branch = %d AND name LIKE '%%1%%';\n", pick(50)
      fold("@count, @most")
    }
    if (i % 25 == 0) printf "DELETE h FROM history h JOIN account a ON a.id = h.account WHERE a.branch = %d AND a.balance < 0;\n", pick(50)
  }
  print "SELECT @digest, count(*), sum(delta), max(at), (SELECT sum(sold * item) FROM stock) FROM history INTO OUTFILE 'digest.txt';"
  print "SELECT b.id, b.balance, sum(a.balance) FROM branch b JOIN account a ON a.branch = b.id GROUP BY b.id ORDER BY b.id INTO OUTFILE 'totals.txt';"
}
