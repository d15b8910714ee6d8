// Puts a build in another's place without any privilege, for where namespaces are forbidden.
//
// A mirror repeats the path from the root down to each place, and everything else along that path
// is a symbolic link to the real thing. For the place /opt/app/bin/app:
//
//	MIRROR/etc -> /etc
//	MIRROR/opt/app/lib -> /opt/app/lib
//	MIRROR/opt/app/bin/app               the build under test
//
// A program that runs from there finds its usual files through $ORIGIN and /proc/self/exe. Three
// things lead the command there: its words are replaced, LD_LIBRARY_PATH names the mirrored folder
// of each library, and a preloaded library (runtime/redirect) moves a program that was started by
// its real path. That leaves out a script that starts a static program or clears the environment,
// and a library that is opened by its full path.
#pragma once

#include "trial/builds.h"

// Makes the mirror `root`. Each place is still a link to the real file.
RK_CHECKED struct rk_error *rk_mirror_make(const char *root, const rk_variants *variants);
// Writes the library to be preloaded.
RK_CHECKED struct rk_error *rk_mirror_write_redirector(const char *path);
