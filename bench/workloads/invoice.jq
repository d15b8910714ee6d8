# Turns each order into an invoice: paths, updates, grouping, reduction, strings and error handling.
def cents: . * 100 | floor;

.items |= map(. + {kind: (.sku | split("-")[0]), cost: (.price * .count | cents)})
| (reduce .items[] as $item (0; . + $item.cost)) as $total
| {
    invoice: "INV-\(.id)",
    to: (.customer.name | ltrimstr("Zo")),
    due: (if .customer.member and $total > 5000 then $total * 0.9 else $total end / 100),
    kinds: (.items | group_by(.kind) | map({key: .[0].kind, value: (map(.count) | add)}) | from_entries),
    dearest: (.items | max_by(.price) | del(.kind, .cost)),
    notes: (try (.note | split(",")) catch []),
    row: ([.id, .customer.name, $total] | @csv)
  }
