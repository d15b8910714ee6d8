# Prints n orders, one JSON object a line.
function pick(limit) { seed = (seed * 16807) % 2147483647; return seed % limit }
BEGIN {
  seed = 11
  split("tools books garden kitchen music", kinds)
  for (order = 0; order < n; order++) {
    printf "{\"id\": %d, \"customer\": {\"name\": \"Zo\\u00eb Number%d\", \"member\": %s}, \"note\": %s, \"items\": [", \
      order, pick(90), pick(3) ? "false" : "true", pick(4) ? "null" : "\"leave at door,ring twice\""
    for (left = 1 + pick(6); left > 0; left--)
      printf "{\"sku\": \"%s-%d\", \"price\": %d.%02d, \"count\": %d}%s", \
        kinds[1 + pick(5)], pick(500), pick(80), pick(100), 1 + pick(4), (left > 1 ? ", " : "")
    print "]}"
  }
}
