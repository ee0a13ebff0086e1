// void weft__switch_stacks(void **save, void *load)
//   Pushes the callee-saved registers, stores the stack pointer in *save, and undoes the same on
//   the stack `load`.
// weft__stack_entry
//   Where a new stack first returns to. It calls a function with an argument, which stack.c left
//   in two of those registers, and is where backtraces end.

#define FUNCTION(name) \
  .globl name;         \
  .hidden name;        \
  .type name, %function; \
  .p2align 4;          \
  name:                \
  .cfi_startproc

#define END(name) \
  .cfi_endproc;   \
  .size name, . - name

  .text

#if defined(__x86_64__)

#define SAVE(reg) pushq reg; .cfi_adjust_cfa_offset 8; .cfi_rel_offset reg, 0
#define LOAD(reg) popq reg; .cfi_adjust_cfa_offset -8; .cfi_restore reg

FUNCTION(weft__switch_stacks)
  SAVE(%rbp)
  SAVE(%rbx)
  SAVE(%r15)
  SAVE(%r14)
  SAVE(%r13)
  SAVE(%r12)
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  LOAD(%r12)
  LOAD(%r13)
  LOAD(%r14)
  LOAD(%r15)
  LOAD(%rbx)
  LOAD(%rbp)
  ret
END(weft__switch_stacks)

// An unwinder looks one byte before a return address, and a new stack's is the entry itself.
  .p2align 4
  .cfi_startproc
  .cfi_undefined %rip
  nop
  .globl weft__stack_entry
  .hidden weft__stack_entry
  .type weft__stack_entry, %function
weft__stack_entry:
  movq %r13, %rdi
  callq *%r12
  ud2
END(weft__stack_entry)

#elif defined(__aarch64__)

#define SAVE(a, b, at) stp a, b, [sp, at]; .cfi_rel_offset a, at; .cfi_rel_offset b, at + 8
#define LOAD(a, b, at) ldp a, b, [sp, at]; .cfi_restore a; .cfi_restore b
#define EACH_PAIR(DO)                                                                     \
  DO(x19, x20, 0); DO(x21, x22, 16); DO(x23, x24, 32); DO(x25, x26, 48); DO(x27, x28, 64); \
  DO(d8, d9, 80); DO(d10, d11, 96); DO(d12, d13, 112); DO(d14, d15, 128); DO(x29, x30, 144)

FUNCTION(weft__switch_stacks)
  sub sp, sp, 160
  .cfi_adjust_cfa_offset 160
  EACH_PAIR(SAVE)
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  EACH_PAIR(LOAD)
  add sp, sp, 160
  .cfi_adjust_cfa_offset -160
  ret
END(weft__switch_stacks)

FUNCTION(weft__stack_entry)
  .cfi_undefined x30
  mov x0, x20
  blr x19
  brk 0
END(weft__stack_entry)

#else
#error "Weft runs on x86-64 and AArch64"
#endif

  .section .note.GNU-stack, "", %progbits
