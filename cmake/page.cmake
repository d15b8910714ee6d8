# Embeds the HTML report's style and script, as lists of bytes that src/report/page.c includes.
foreach(name page.css page.js show.css values.css)
	set(source ${PROJECT_SOURCE_DIR}/src/report/page/${name})
	set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
	file(READ ${source} bytes HEX)
	string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" bytes "${bytes}")
	file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/page/${name}.inc CONTENT "${bytes}")
endforeach()
target_include_directories(rekindle_core PRIVATE ${PROJECT_BINARY_DIR}/generated/page)
