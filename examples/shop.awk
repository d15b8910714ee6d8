# Prints the demo's workload: a shop's stream of small orders, with stock updates and reports.
function pick(limit) { seed = (seed * 16807) % 2147483647; return seed % limit }
BEGIN {
  seed = 3
  items = split("kettle teapot grinder whisk ladle skillet", item)
  cities = split("Lisbon Oslo Turin", city)
  print "CREATE TABLE stock (id, name, price, units)"
  print "CREATE TABLE sale (id, item, city, amount, coupon)"
  for (i = 1; i <= items; i++) printf "INSERT INTO stock VALUES (%d, '%s', %d.50, 100)\n", i, item[i], 5 + pick(40)
  for (id = 0; id < 1000; id++) {
    i = 1 + pick(items); units = 1 + pick(4)
    printf "SELECT upper(name), price * %d * (1 + 0.2) FROM stock WHERE id = %d AND units >= %d\n", units, i, units
    printf "INSERT INTO sale VALUES (%d, '%s', '%s', %d * %d.25, %s)\n", \
      id, item[i], city[1 + pick(cities)], units, 5 + pick(40), pick(4) ? "NULL" : "'save' || " pick(30)
    printf "UPDATE stock SET units = units - %d + 9 * (units < 20) WHERE name = '%s'\n", units, item[i]
    print "SELECT city, count(id), sum(amount), max(item) FROM sale WHERE amount > 10 GROUP BY city ORDER BY 3 DESC LIMIT 2"
    printf "DELETE FROM sale WHERE id <= %d - 8 OR NOT coupon IS NULL AND id %% 7 = 0\n", id
    printf "SELECT left(item, 3) || '-' || id, coalesce(coupon, 'none'), abs(amount - 50) FROM sale WHERE item LIKE '%%%s%%' ORDER BY 1\n", \
      substr(item[i], 2, 2)
  }
}
