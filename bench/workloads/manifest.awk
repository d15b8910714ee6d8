# Prints a Ninja manifest for a project of `libraries` libraries, each with generated sources, an archive and a test.
function pick(limit) { seed = (seed * 16807) % 2147483647; return seed % limit }
BEGIN {
  seed = 7
  print "cflags = -O2 -Wall\npool link\n  depth = 4"
  print "rule generate\n  command = generate --seed $seed -o $out\n  description = GEN $out\n  restat = 1"
  print "rule cc\n  command = cc $cflags $includes -MF $out.d -c $in -o $out\n  depfile = $out.d\n  description = CC $out"
  print "rule ar\n  command = rm -f $out && ar rcs $out $in\n  description = AR $out"
  print "rule link\n  command = cc $in $libs -o $out\n  pool = link\n  description = LINK $out"
  for (library = 0; library < libraries; library++) {
    dir = "out/part" library % 12 "/lib" library
    objects = ""
    printf "# Library %d\ndir = %s\nbuild $dir/api.h: generate\n  seed = %d\n", library, dir, pick(1000)
    for (unit = 8 + pick(16); unit > 0; unit--) {
      printf "build $dir/gen/unit%d.c: generate\n  seed = %d\n", unit, pick(1000)
      printf "build $dir/obj/unit%d.o: cc $dir/obj/../gen/unit%d.c | $dir/api.h", unit, unit
      print library ? " || headers" pick(library) : ""
      print "  includes = -I$dir -I${dir}/gen"
      if (pick(4) == 0) print "  cflags = $cflags -DVARIANT=" pick(9) " $\n    -fno-common"
      objects = objects " $dir/obj/unit" unit ".o"
    }
    archive[library] = dir "/lib.a"
    print "build headers" library ": phony $dir/api.h\nbuild " archive[library] ": ar" objects
    print "build $dir/unit$ test: link " archive[library] " " archive[pick(library + 1)] "\n  libs = -lm"
  }
}
