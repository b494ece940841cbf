/* Stands in for a kernel, and for a module. */
__asm__(".text\n.globl _text, _stext\n_text:\n_stext:\n.skip 64\n");

int schedule(int n) { return n * 3 + 1; }

int vfs_read(int n) { return schedule(n) ^ n; }

__attribute__((section(".init.text"))) int setup(int n) { return vfs_read(n) - 5; }

__attribute__((section(".text.unlikely"), aligned(64))) int complain(int n) { return n - 7; }
