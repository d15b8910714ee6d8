# Turns the text of one --help into a man page.
# Variables: name, summary, version, and see_also, a list of page names with spaces between.

function roff(text,    out, i, c) {
  out = ""
  for (i = 1; i <= length(text); i++) {
    c = substr(text, i, 1)
    out = out (c == "\\" ? "\\e" : c == "-" ? "\\-" : c == "'" ? "\\(aq" : c)
  }
  return "\\&" out
}

function heading(title) {
  if (literal) print ".fi"
  literal = 0
  print ".SH \"" (section = title) "\""
}

function set_literal(wanted) {
  if (wanted != literal) print (wanted ? ".nf" : ".fi")
  literal = wanted
}

NR == 1 {
  print ".TH " toupper(name) " 1 \"\" \"" version "\" \"User Commands\"\n.nh\n.ad l"
  heading("NAME")
  print name " \\- " summary
  heading("SYNOPSIS")
  sub(/^Usage: /, "")
}

section == "SYNOPSIS" && !NF { heading("DESCRIPTION"); next }
/^(Commands|Options|Example):$/ { heading(toupper(substr($0, 1, length($0) - 1))); next }
sub(/^Exit status: /, "") { heading("EXIT STATUS") }
# The overview's pointer to further help.
section == "EXAMPLE" && /^[^ ]/ { heading("HELP") }

section == "COMMANDS" && NF {
  print ".TP\n.BR rekindle\\-" $1 " (1)"
  sub(/^ *[^ ]+ +/, "")
  print roff($0)
  next
}

# A flag's value is in capitals, and its help starts in lower case.
section == "OPTIONS" && match($0, /^ +(-., )?--[a-z0-9-]+( [A-Z][^ ]*)?/) {
  flag = substr($0, 1, RLENGTH)
  help = substr($0, RLENGTH + 1)
  sub(/^ +/, "", flag)
  sub(/^ +/, "", help)
  print ".TP\n\\fB" roff(flag) "\\fR\n" roff(help)
  next
}

!NF { blank = section; next }

{
  if (blank == section) print ".PP"
  blank = ""
  set_literal(/^ / ? 1 : 0)
  print roff($0)
}

END {
  heading("SEE ALSO")
  count = split(see_also, pages, " ")
  for (i = 1; i <= count; i++) print ".BR " roff(pages[i]) " (1)" (i < count ? "," : "")
}
