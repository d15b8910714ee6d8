# Artistic Style: formats C and C++ in several styles.
PACKAGE=astyle/bookworm COMPILER=clang
compile() {
  one_unit src/*.cpp >all.cc
  link_cxx -std=c++11 -DNDEBUG -include limits.h all.cc
}
workload() {
  cp "$SRC"/src/{ASEnhancer.cpp,ASResource.cpp,astyle.h} /usr/include/{stdlib.h,c++/12/bits/stl_tree.h} .
  "$@" --style=kr --indent=tab --pad-oper --pad-header --unpad-paren --align-pointer=name --add-braces ./*.cpp ./*.h
  "$@" --style=gnu --break-blocks --max-code-length=80 --indent-switches --indent-preproc-block --convert-tabs -n ./*.cpp
}
