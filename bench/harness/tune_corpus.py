"""What `rekindle tune` is trained on, and what it is judged on. No package is in both.

Each held-out loop and program was chosen before anything was measured on it. Add to them freely, but
never drop one for its result. All come from Debian 12's source packages.
"""

from typing import NamedTuple


class Sample(NamedTuple):
    package: str
    patterns: str  # of source files
    flags: str


class Loop(NamedTuple):
    package: str
    file: str
    function: str
    call: str  # in terms of the arrays of workloads/loop.c; `f` is the function
    case: str = ""  # tells apart two loops of one function


class Program(NamedTuple):
    patterns: str
    flags: str
    executable: str
    workload: str  # a shell command; $DATA holds `text`, `sound.wav`, `floats` and `formula`
    check: str  # the package's own tests, as a shell command; $CC is the compiler
    header: str = ""  # the text of a config.h, if it needs one


TRAINING = [
    Sample("speex", "libspeex/*.c", "-Iinclude -Iinclude/speex -DFLOATING_POINT -DUSE_SMALLFT -DEXPORT="),
    Sample("speexdsp", "libspeexdsp/*.c", "-Iinclude -Iinclude/speex -DFLOATING_POINT -DUSE_SMALLFT -DEXPORT="),
    Sample("opus", "celt/*.c silk/*.c silk/float/*.c src/*.c", "-Iinclude -Icelt -Isilk -Isilk/float -DOPUS_BUILD -DVAR_ARRAYS"),
    Sample("libogg", "src/*.c", "-Iinclude"),
    Sample("libvorbis", "lib/*.c", "-Iinclude -Ilib -I../libogg/include"),
    Sample("libtheora", "lib/*.c", "-Iinclude -I../libogg/include"),
    Sample("wavpack", "src/*.c", "-Iinclude -DENABLE_DSD -DENABLE_LEGACY"),
    Sample("lz4", "lib/*.c", "-Ilib"),
]
# Speex and Opus carry copies of KISS FFT, which is held out.
NOT_IN_TRAINING = "kiss_fft"

LAME_FLAGS = (
    "-Iinclude -Ilibmp3lame -DSTDC_HEADERS -DHAVE_STDINT_H -DHAVE_LIMITS_H -DHAVE_ERRNO_H -DHAVE_FCNTL_H "
    "-DHAVE_UNISTD_H -DNDEBUG -DUSE_FAST_LOG -DTAKEHIRO_IEEE754_HACK -Dieee754_float32_t=float "
    "-DLAME_LIBRARY_BUILD -include stdint.h"
)
FLAGS = {
    "bzip2": "-D_FILE_OFFSET_BITS=64",
    "flac": "-Iinclude -Isrc/libFLAC/include -DHAVE_LROUND=1 -DHAVE_STDINT_H -DNDEBUG",
    "kissfft": "-I.",
    "lame": LAME_FLAGS,
    "libgsm": "-Iinc -DSASR -DWAV49 -DNeedFunctionPrototypes=1 -DNDEBUG",
    "libsamplerate": "-Iinclude -DHAVE_STDBOOL_H -DPACKAGE= -DVERSION='\"\"' -DCPU_CLIPS_POSITIVE=0 -DCPU_CLIPS_NEGATIVE=0",
    "lua5.4": "",
    "zlib": "-I. -DHAVE_UNISTD_H -D_LARGEFILE64_SOURCE=1",
    "zopfli": "",
}

# What the timed functions call or read in other files.
NEEDED = {"flac": ["src/libFLAC/bitmath.c"], "lame": ["libmp3lame/tables.c"], "libgsm": ["src/add.c", "src/table.c"]}
LPC, FIXED, WINDOW = (f"src/libFLAC/{name}.c" for name in ("lpc", "fixed", "window"))
TAKEHIRO, QUANTIZE = "libmp3lame/takehiro.c", "libmp3lame/quantize.c"
LOOPS = [
    Loop("bzip2", "huffman.c", "BZ2_hbAssignCodes", "f(out, small_bytes, 0, 15, 258)"),
    Loop("flac", LPC, "FLAC__lpc_window_data", "f(i32, f32, out, N)"),
    Loop("flac", LPC, "FLAC__lpc_window_data_wide", "f(i64, f32, out, N)"),
    Loop("flac", LPC, "FLAC__lpc_max_prediction_before_shift_bps", "sum += f(16, i32, 32)"),
    Loop("flac", FIXED, "FLAC__fixed_compute_best_predictor", "sum += f(i32, N, out)"),
    Loop("flac", FIXED, "FLAC__fixed_compute_residual", "f(i32, N, 1, out)", "order 1"),
    Loop("flac", FIXED, "FLAC__fixed_compute_residual", "f(i32, N, 2, out)", "order 2"),
    Loop("flac", FIXED, "FLAC__fixed_compute_residual", "f(i32, N, 4, out)", "order 4"),
    Loop("flac", FIXED, "FLAC__fixed_compute_residual_wide", "f(i32, N, 2, out)", "order 2"),
    Loop("flac", FIXED, "FLAC__fixed_restore_signal", "f(i32, N, 1, out)", "order 1"),
    Loop("flac", FIXED, "FLAC__fixed_restore_signal", "f(i32, N, 2, out)", "order 2"),
    Loop("flac", WINDOW, "FLAC__window_rectangle", "f(out, N)"),
    Loop("flac", WINDOW, "FLAC__window_bartlett", "f(out, N)"),
    Loop("flac", WINDOW, "FLAC__window_welch", "f(out, N)"),
    Loop("flac", "src/libFLAC/crc.c", "FLAC__crc8", "sum += f(bytes, N)"),
    Loop("kissfft", "kiss_fft.c", "kf_bfly2", "f(out, 1, (void *)f32, N / 4)"),
    Loop("lame", TAKEHIRO, "ix_max", "sum += f(i32, i32 + 576)"),
    Loop("lame", TAKEHIRO, "count_bit_noESC", "f(bits, bits + 576, 1, out)"),
    Loop("lame", TAKEHIRO, "quantize_lines_xrpow_01", "f(576, 1.5f, f32, out)"),
    Loop("lame", QUANTIZE, "ms_convert", "f(out, 0)"),
    Loop("lame", QUANTIZE, "init_xrpow_core_c", "f((void *)f32, out, 575, (float *)out + 600)"),
    Loop("libgsm", "src/lpc.c", "Autocorrelation", "f(i16, out)"),
    Loop("libgsm", "src/long_term.c", "Calculation_of_the_LTP_parameters", "f(i16, i16 + 200, out, (short *)out + 1)"),
    Loop("libgsm", "src/short_term.c", "Short_term_analysis_filtering", "f(out, i16, 120, i16 + 200)"),
    Loop("libsamplerate", "src/samplerate.c", "src_short_to_float_array", "f(i16, out, N)"),
    Loop("libsamplerate", "src/samplerate.c", "src_int_to_float_array", "f(i32, out, N)"),
    Loop("lua5.4", "src/lstring.c", "luaS_hash", "sum += f((char *)bytes, 40, 7)"),
    Loop("zopfli", "src/zopfli/zlib_container.c", "adler32", "sum += f(bytes, N)"),
    Loop("zopfli", "src/zopfli/squeeze.c", "AddWeighedStatFreqs", "f((void *)i64, 1.0, (void *)(i64 + 8), 0.5, out)"),
    Loop("zopfli", "src/zopfli/tree.c", "ZopfliLengthsToSymbols", "f((unsigned *)small, 288, 15, out)"),
]

PROGRAMS = {
    "bzip2": Program(
        "blocksort.c huffman.c crctable.c randtable.c compress.c decompress.c bzlib.c bzip2.c",
        FLAGS["bzip2"], "bzip2", "./bzip2 -c $DATA/text",
        "for n in 1 2 3; do ./bzip2 -$n <sample$n.ref | cmp - sample$n.bz2; "
        "./bzip2 -d <sample$n.bz2 | cmp - sample$n.ref; done",
    ),
    "kissfft": Program(
        "kiss_fft.c kiss_fftr.c kiss_fftnd.c kiss_fftndr.c tools/fftutil.c",
        FLAGS["kissfft"], "fft", "./fft -n 30720 $DATA/floats",
        "$CC -I. test/twotonetest.c kiss_fft.o kiss_fftr.o -lm -o twotone; ./twotone",
    ),
    "lame": Program(
        "libmp3lame/*.c frontend/main.c frontend/lame_main.c frontend/parse.c frontend/get_audio.c "
        "frontend/console.c frontend/lametime.c frontend/timestatus.c frontend/brhist.c",
        FLAGS["lame"], "lame", "./lame --quiet $DATA/sound.wav -",
        "./lame --quiet --nores testcase.wav - | cksum",
    ),
    "libgsm": Program(
        "src/*.c", FLAGS["libgsm"], "toast", "./toast -l -c <$DATA/sound.wav",
        "$CC -std=gnu89 -w -Iinc add-test/add_test.c -o add; ./add <add-test/add_test.dta",
    ),
    "zlib": Program(
        "*.c test/minigzip.c", FLAGS["zlib"], "minigzip", "./minigzip -9 <$DATA/text",
        "$CC -I. test/example.c *.o -o example; ./example",
    ),
    "zopfli": Program(
        "src/zopfli/*.c", FLAGS["zopfli"], "zopfli", "./zopfli -c --i5 README COPYING",
        "./zopfli -c --i1 README | gzip -d | cmp - README",
    ),
    "brotli": Program(
        "c/common/*.c c/dec/*.c c/enc/*.c c/tools/brotli.c", "-Ic/include", "brotli",
        "head -c 150000 $DATA/text | ./brotli -c", "./brotli -c README.md | ./brotli -d | cmp - README.md",
    ),
    "clzip": Program(
        "*.c", "-DPROGVERSION='\"1\"'", "clzip", "./clzip -c <$DATA/text", "sh testsuite/check.sh testsuite 1",
    ),
    "jbigkit": Program(
        "libjbig/jbig.c libjbig/jbig_ar.c pbmtools/jbgtopbm.c", "-Ilibjbig", "jbgtopbm",
        "for n in 1 2 3 4 5 6 7 8; do ./jbgtopbm examples/ccitt$n.jbg; done",
        "$CC libjbig/tstcodec.c libjbig/*.o -o tstcodec; ./tstcodec",
    ),
    "libdeflate": Program(
        "lib/*.c lib/x86/*.c programs/gzip.c programs/prog_util.c programs/tgetopt.c", "-I. -D_GNU_SOURCE", "deflate",
        "./deflate -11 -c $DATA/text", "./deflate -c README.md | gzip -d | cmp - README.md",
    ),
    "picosat": Program(
        "picosat.c app.c main.c version.c", "-DNDEBUG", "picosat", "./picosat $DATA/formula; echo $?",
        "./picosat $DATA/formula || echo $?",
        '#define PICOSAT_VERSION "1"\n#define PICOSAT_CC ""\n#define PICOSAT_CFLAGS ""\n',
    ),
    "shine": Program(
        "src/lib/*.c src/bin/*.c", "-Isrc/lib", "shine", "./shine -q $DATA/sound.wav -",
        "./shine -q $DATA/sound.wav - | cksum",
    ),
}
