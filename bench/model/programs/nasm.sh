# NASM: the x86 assembler, on its tests, to several object formats.
PACKAGE=nasm/bookworm COMPILER=gcc FLAGS=(-fno-pie -no-pie)
compile() {
  local has=(HAVE_{INTTYPES,STDBOOL,STDARG,STRING,STRINGS,UNISTD,FCNTL,SYS_TYPES,SYS_STAT,SYS_MMAN,ENDIAN}_H
    HAVE_{SNPRINTF,VSNPRINTF,STRCASECMP,STRNCASECMP,STRSEP,STRNLEN,MEMPCPY,FILENO,FSEEKO,STAT,FSTAT,STRUCT_STAT,MMAP}
    HAVE_{DECL_STRNLEN,DECL_STRCASECMP,DECL_STRNCASECMP,DECL_STRSEP,ISASCII,ISCNTRL,REALPATH,GETPAGESIZE,UINTPTR_T}
    HAVE_{__BUILTIN_EXPECT,__BUILTIN_CONSTANT_P,FUNC_ATTRIBUTE_NORETURN,STDNORETURN_H,STDC_INLINE} WORDS_LITTLEENDIAN)
  defines "${has[@]}" | cat - config/unconfig.h >config/config.h
  link_c -fcommon -D_GNU_SOURCE -DHAVE_CONFIG_H -I. -Iinclude -Ix86 -Iasm -Ioutput {asm,common,macros,nasmlib,output,stdlib}/*.c \
    x86/{insnsa,insnsb,insnsn,regs,regvals,regflags,iflag,disp8}.c
}
workload() {
  local name format
  for format in elf32 win32 macho32; do "$@" -f "$format" -g -o out -l listing "$SRC/test/elftest.asm"; done
  "$@" -f elf64 -g -F dwarf -o out "$SRC/test/elf64so.asm"
  for name in avx2 float floatx imm64 jmp64 lar_lsl prefix66 riprel struc utf smartalign64 ifmacro ppindirect bintest; do
    "$@" -Ox -i "$SRC/test/" -i "$SRC/misc/" -o out -l listing "$SRC/test/$name.asm"
  done
}
