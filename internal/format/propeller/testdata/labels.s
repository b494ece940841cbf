# A program with the block labels of the first Propeller compilers.
	.macro	function name
	.type	\name, @function
\name:
	.endm
	.macro	end name
	.size	\name, . - \name
	.endm

	.text
	.globl	_start, main, step, a_step
function _start
	call	main
	mov	%eax, %edi
	mov	$60, %eax
	syscall
end _start

function a_step
function step
	test	$1, %dil
	jz	ra.BB.step
a.BB.step:
	call	leaf		# so the return lands on the next block's first byte
end a.BB.step
ra.BB.step:
	ret
end ra.BB.step
end step

function leaf
	ret
end leaf

function unused
	ret
end unused

function main
	mov	$4, %ebx
a.BB.main:
	mov	%ebx, %edi
	call	step
	dec	%ebx
end a.BB.main
aa.BB.main:			# never the end of a branch
	nop
end aa.BB.main
aaa.BB.main:
	jnz	a.BB.main
end aaa.BB.main
raaa.BB.main:
	xor	%eax, %eax
	ret
end raaa.BB.main
Laaaa.BB.main:
	ret
end Laaaa.BB.main
end main
