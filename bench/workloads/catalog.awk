# Prints a catalog of n books as XML.
function pick(limit) { seed = (seed * 16807) % 2147483647; return seed % limit }
BEGIN {
  seed = 7
  split("history travel science poetry cooking law", subjects)
  print "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE catalog [<!ENTITY house \"North &#38;#38; South\">]>"
  print "<catalog xmlns:shop=\"urn:example:shop\">"
  for (book = 0; book < n; book++) {
    printf "  <book id=\"b%d\" subject=\"%s\" shop:stock=\"%d\">\n", book, subjects[1 + pick(6)], pick(30)
    printf "    <title>Volume %d of Zo&#235;'s notes</title><price>%d.%02d</price>\n", pick(900), 3 + pick(60), pick(100)
    for (left = 1 + pick(3); left > 0; left--) printf "    <author>Writer %d</author>\n", pick(70)
    if (pick(3)) printf "    <blurb>From &house;, a <em>new</em>  edition of <ref to=\"b%d\"/>.</blurb>\n", pick(n)
    if (!pick(9)) print "    <!-- reprint --><note><![CDATA[1 < 2]]></note>"
    print "  </book>"
  }
  print "</catalog>"
}
