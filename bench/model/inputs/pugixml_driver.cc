// pugixml_driver FILE...: queries each document, copies what it finds into a report, and prints
// both.
#include <iostream>
#include <pugixml.hpp>

static const char *const queries[] = {
	"//part[size/@mm > 300 and contains(name, 'steel')]/name",
	"//*[starts-with(@id, 'p1') or not(*)][position() mod 7 = 1]",
	"//note/b/ancestor::part/following-sibling::*[1] | //comment()",
	"/*/*[string-length(normalize-space(.)) > 40][last()]",
	"//*[count(@*) >= 2 and translate(substring(name(), 1, 2), 'PT', 'pt') != 'to']",
	"//size[round(@mm div 10) = floor(sum(../size/@mm) * 0.1)]/preceding-sibling::node()",
	"//part[concat(@id, '-', substring-before(name, ' ')) = 'p3-bolt']//text()",
	"//part[",
};

static void add_matches(const pugi::xml_document &document, const char *query, pugi::xml_node to)
{
	try {
		pugi::xpath_node_set matches = document.select_nodes(query);
		matches.sort();
		to.append_attribute("count") = matches.size();
		for (const pugi::xpath_node &match : matches)
			to.append_copy(match.node()).remove_attribute("id");
	} catch (const pugi::xpath_exception &error) {
		to.text() = error.what();
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		pugi::xml_document document, report;
		if (!document.load_file(argv[i], i % 2 ? pugi::parse_full : pugi::parse_default))
			continue;
		for (const char *query : queries)
			add_matches(document, query, report.append_child("matches"));
		report.save(std::cout);
		document.save(std::cout, "", pugi::format_raw, pugi::encoding_utf16);
	}
}
