// Samples itself as perf record --call-graph dwarf would, and knows the right
// answer: each function lists itself in `active` while it runs. x86-64 is sampled
// after every instruction, arm64 by a timer.
//
// It writes each sample to stdout, and /proc/self/maps to the file "maps".
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

struct sample {
  uint64_t registers[33];  // in perf's order
  uint64_t active[15], depth;
  uint64_t stack_size;  // the bytes that follow
};

static volatile uint64_t active[15], depth, taken, sink;
static char *stack_top;
extern char **environ;

#define FUNCTION __attribute__((noinline))
#define ENTER(f) (active[depth] = (uint64_t)f, depth++)
#define LEAVE() (depth--)

#ifdef __x86_64__
#define SAMPLING_SIGNAL SIGTRAP
enum { SP = 7 };
static void copy_registers(uint64_t *to, mcontext_t *m) {
  static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
                              REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  for (int i = 0; i < 17; i++) to[i] = m->gregs[order[i]];
}
// The kernel clears the trap flag for a signal handler.
__asm__(".text\n"
        "trap_each_instruction: .cfi_startproc\n"
        "  pushf; .cfi_adjust_cfa_offset 8; orq $0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8; ret\n"
        ".cfi_endproc\n"
        "  nop\n"
        "bare_restorer: movq $15, %rax; syscall\n"
        // Other instructions than a C library's, so that only the rules can tell.
        ".cfi_startproc simple; .cfi_signal_frame\n"
        ".cfi_escape 0x0f, 4, 0x77, 0xa0, 1, 0x06\n"  // CFA = *(rsp + 160)
        ".cfi_escape 0x10, 16, 3, 0x77, 0xa8, 1\n"    // rip is at rsp + 168
        "  nop\n"
        "described_restorer: movl $15, %eax; syscall\n"
        ".cfi_endproc\n");
void trap_each_instruction(void), bare_restorer(void), described_restorer(void);
static void start(void) { trap_each_instruction(); }
static int wants_more(void) { return 0; }
#else
#define SAMPLING_SIGNAL SIGALRM
enum { SP = 31 };
static void copy_registers(uint64_t *to, mcontext_t *m) {
  for (int i = 0; i < 31; i++) to[i] = m->regs[i];
  to[31] = m->sp, to[32] = m->pc;
}
__asm__(".text\n nop\n .globl bare_restorer\n bare_restorer: mov x8, #139; svc #0\n");
void bare_restorer(void);
#define described_restorer bare_restorer
#define trap_each_instruction() ((void)0)
static void start(void) { setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0); }
static int wants_more(void) { return taken < 1500; }
#endif

static void take_sample(int signal, siginfo_t *info, void *context) {
  struct sample s = {.depth = depth};
  if (!s.depth) return;
  copy_registers(s.registers, &((ucontext_t *)context)->uc_mcontext);
  for (unsigned i = 0; i < s.depth; i++) s.active[i] = active[i];
  s.stack_size = stack_top - (char *)s.registers[SP];
  if (write(1, &s, sizeof s) < 0 || write(1, (char *)s.registers[SP], s.stack_size) < 0) _exit(1);
  taken++;
}

FUNCTION void leaf(void) {
  ENTER(leaf);
  sink = sink * 3 + 1;
  LEAVE();
}

FUNCTION int compare(const void *a, const void *b) {
  ENTER(compare);
  leaf();
  LEAVE();
  return *(const int *)a - *(const int *)b;
}

// Goes through the PLT into the C library, and back.
FUNCTION void sort(void) {
  ENTER(sort);
  int numbers[] = {3, 1, 2};
  qsort(numbers, 3, sizeof(int), compare);
  for (int i = 0; i < 8; i++) sink += rand_r((unsigned *)numbers);
  LEAVE();
}

// With gcc on x86-64, the rules of a realigned frame of varying size are expressions.
FUNCTION void realigned(int size) {
  ENTER(realigned);
  _Alignas(64) volatile char aligned[64];
  volatile char *varying = alloca(size);
  aligned[0] = varying[0] = 1;
  sort();
  sink += aligned[0];
  LEAVE();
}

FUNCTION void recurse(int levels) {
  ENTER(recurse);
  uint64_t a = sink, b = sink, c = sink, d = sink, e = sink;  // to fill the callee-saved registers
  if (levels) recurse(levels - 1);
  else realigned(16 + a % 32);
  sink = a, sink = b, sink = c, sink = d, sink = e;
  LEAVE();
}

FUNCTION void handler(int signal) {
  trap_each_instruction();
  ENTER(handler);
  for (int i = 0; i < 3; i++) sort();
  LEAVE();
}

FUNCTION void signalled(int pid) {
  ENTER(signalled);
  kill(pid, SIGUSR1);
  kill(pid, SIGUSR2);
  LEAVE();
}

static void handle(int signal, void (*restorer)(void)) {
  enum { HAS_RESTORER = 0x04000000 };
  uint64_t action[] = {(uint64_t)handler, HAS_RESTORER, (uint64_t)restorer, 0};
  syscall(SYS_rt_sigaction, signal, action, 0, 8);
}

int main(void) {
  static char buffer[1 << 18];
  stack_top = (char *)environ;
  sigaltstack(&(stack_t){.ss_sp = buffer, .ss_size = sizeof buffer}, 0);
  sigaction(SAMPLING_SIGNAL, &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART,
                                                 .sa_mask = {{-1UL}}}, 0);
  handle(SIGUSR1, bare_restorer);
  handle(SIGUSR2, described_restorer);

  int maps = open("/proc/self/maps", O_RDONLY), copy = creat("maps", 0666), pid = getpid();
  for (ssize_t n; (n = read(maps, buffer, sizeof buffer)) > 0;)
    if (write(copy, buffer, n) != n) return 1;

  start();
  ENTER(main);
  do {
    for (int i = 0; i < 1 + 30 * wants_more(); i++) recurse(2);
    signalled(pid);
  } while (wants_more());
  LEAVE();
  _exit(0);
}
