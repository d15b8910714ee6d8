# Prints a handbook of `n` sections in Markdown, the same with every awk.
function pick(range) { seed = seed * 16807 % 2147483647; return seed % range }
function word() { return words[pick(count) + 1] }
function phrase(size,  text) { for (text = word(); --size > 0;) text = text " " word(); return text }
function piece(  kind) {
  kind = pick(40)
  if (kind < 2) return "*" phrase(2) "*"
  if (kind < 4) return "**" phrase(2) "**"
  if (kind < 7) return "`" word() "_" word() "()`"
  if (kind < 9) return "[" phrase(2) "](" word() "/" word() ".html#" word() ")"
  if (kind == 9) return "[" word() "][note" pick(n) "]"
  if (kind == 10) return word() " &amp; " word() " < " pick(100)
  if (kind == 11) return "<kbd>" word() "</kbd>"
  return phrase(1 + pick(4))
}
function line(  text, k) { text = word(); for (k = 2 + pick(4); k; k--) text = text " " piece(); return text "." }
function lines(prefix, k) { for (; k; k--) print prefix line() }
function block(  kind, k) {
  kind = pick(12)
  if (kind < 6) lines("", 1 + pick(5))
  else if (kind < 8) for (k = 2 + pick(5); k; k--) { lines(kind == 6 ? "- " : "1. ", 1); if (!pick(4)) lines("   - ", 2) }
  else if (kind == 8) lines("> ", 1 + pick(3))
  else if (kind == 9) { print "| Name | Use |\n|---|--:|"; for (k = 2 + pick(6); k; k--) print "| " piece() " | " piece() " |" }
  else { print "```c"; for (k = 2 + pick(8); k; k--) print "if (" word() " < " pick(50) ") " word() "(\"" word() "\");"; print "```" }
  print ""
}
BEGIN {
  seed = 1
  count = split("the a of to and in is file page reader writes every table before after which request server " \
    "cache keeps one two limit error when its value list returns naïve order", words)
  for (section = 0; section < n; section++) {
    print substr("###", 1 + pick(3)) " " phrase(3) "\n"
    for (blocks = 3 + pick(6); blocks; blocks--) block()
    print "[note" section "]: notes/" word() ".html \"" phrase(2) "\"\n"
  }
}
