/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All the software of libvirt's guest: a 64 KiB BIOS image. It sleeps until a
 * byte N arrives on the serial port, reads its buffer N times, and sends the
 * byte back. It stays in real mode, because QEMU's emulation does not enforce
 * segment limits.
 */
#define BUFFER		0x200000
#define BUFFER_END	(BUFFER + (48 << 20))
#define PAGE_SIZE	4096
#define LINE_SIZE	64

#define APIC_LVT0	0xfee00350
#define PIC		0x20
#define COM1		0x3f8
#define COM1_IRQ	4
#define IRQ_BASE	8

.macro	put port, value
	mov	$\port, %dx
	mov	$\value, %al
	out	%al, %dx
.endm

	.code16
start:
	mov	$0x8000, %sp
	movw	$serial_interrupt - start, 4 * (IRQ_BASE + COM1_IRQ)
	movw	%cs, 4 * (IRQ_BASE + COM1_IRQ) + 2

	/* Until it is written, all of the buffer is the host's one zero page. */
	mov	$BUFFER, %esi
1:	movb	$1, (%esi)
	add	$PAGE_SIZE, %esi
	cmp	$BUFFER_END, %esi
	jb	1b

	mov	$APIC_LVT0, %esi
	movl	$0x700, (%esi)			/* pass on the PIC's interrupts */
	put	PIC, 0x13			/* initialise: alone, edge-triggered */
	put	PIC + 1, IRQ_BASE
	put	PIC + 1, 0x03			/* 8086 mode, automatic EOI */
	put	PIC + 1, 0xff ^ (1 << COM1_IRQ)
	put	COM1 + 1, 0x01			/* interrupt when a byte arrives */
	sti
2:	hlt
	jmp	2b

serial_interrupt:
	mov	$COM1, %dx
	in	%dx, %al
	movzbw	%al, %cx
1:	mov	$BUFFER, %esi
2:	mov	(%esi), %bl
	add	$LINE_SIZE, %esi
	cmp	$BUFFER_END, %esi
	jb	2b
	loop	1b
	out	%al, %dx
	iret

	.org	0xfff0
	ljmp	$0xf000, $0			/* the reset vector, to start */
	.org	0x10000
