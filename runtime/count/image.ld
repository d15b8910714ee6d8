/* One segment of code and constants and one of data, which work at any address. */
ENTRY(rk_entry)
PHDRS { code PT_LOAD FLAGS(5); data PT_LOAD FLAGS(6); }
SECTIONS {
	. = 16;
	.text : { *(.text .text.* .rodata .rodata.*) } :code
	.eh_frame : { KEEP(*(.eh_frame)) } :code
	.rela.dyn : { *(.rela.*) } :code
	. = ALIGN(4096);
	.data : { *(.data .data.* .bss .bss.*) } :data
	/DISCARD/ : { *(.note.* .comment .eh_frame_hdr .interp) }
}
ASSERT(SIZEOF(.rela.dyn) == 0, "nothing relocates the runtime, so no initializer may hold a pointer")
