# Code that compilers seldom write. Each function takes and returns a number.
	.macro	begin name
	.globl	\name
	.type	\name, @function
\name:	.cfi_startproc
	.endm
	.macro	end name
	.cfi_endproc
	.size	\name, . - \name
	.endm
	.text

# Flags and the red zone hold values across branches.
	begin	keeps
	mov	%rdi, -8(%rsp)
	mov	%rdi, -128(%rsp)
	mov	$0, %eax
	cmp	$5, %rdi
	je	1f
	jl	2f
	lea	100(%rax), %eax
2:	jo	1f
	jp	1f
	lea	10(%rax), %eax
1:	adc	-8(%rsp), %rax
	add	-128(%rsp), %rax
	ret
	end	keeps

# Branches that have only a short form, and a call that is taken on a condition.
	begin	shorts
	mov	%rdi, %rcx
	xor	%eax, %eax
	jrcxz	2f
1:	add	%rcx, %rax
	loop	1b
2:	cmp	$20, %rax
	ja	keeps
	ret
	end	shorts

# A jump by arithmetic, with no table.
	begin	computed
	and	$3, %edi
	lea	1f(%rip), %rdx
	lea	(%rdx,%rdi,4), %rdx
	xor	%eax, %eax
	jmp	*%rdx
1:	.rept	4
	add	$7, %rax
	.endr
	ret
	end	computed

	begin	runs_on
	lea	3(%rdi), %rdi
	add	$1, %rdi
	end	runs_on
	begin	tiny
	mov	%edi, %eax
	ret
	end	tiny

	begin	shared
	add	$1, %rdi
1:	lea	(%rdi,%rdi,2), %rax
	ret
	end	shared
	begin	borrows
	add	$9, %rdi
	jmp	1b
	end	borrows

# The caller keeps values in every scratch register, as gcc's -fipa-ra may.
	begin	trusting
	.irp	reg, rcx, rdx, rsi, r8, r9, r10, r11
	mov	%rdi, %\reg
	.endr
	call	keeps
	.irp	reg, rcx, rdx, rsi, r8, r9, r10, r11
	add	%\reg, %rax
	.endr
	ret
	end	trusting

	.section .note.GNU-stack, "", @progbits
