// Counts the words of a made-up text. Built with -DPOOR_HASH, it has the regression that the tutorial finds.
#include <stdio.h>
#include <string.h>

enum { WORDS = 4000000, BUCKETS = 1 << 13, DISTINCT = 5000, LONGEST = 12 };

struct entry {
  char word[LONGEST];
  int count;
  struct entry *next;
};

static struct entry entries[DISTINCT], *buckets[BUCKETS];
static int used;

__attribute__((noinline)) static void next_word(char *word) {
  static unsigned state = 1;
  state = state * 1103515245 + 12345;
  unsigned number = (state >> 8) % DISTINCT;
  for (int i = 0; i < LONGEST - 1; i++) {
    word[i] = 'a' + number % 26;
    number = number / 26 + 7 * i;
  }
  word[LONGEST - 1] = 0;
}

__attribute__((noinline)) static unsigned hash(const char *word) {
  unsigned sum = 0;
  for (; *word; word++)
    sum = sum * 31 + *word;
#ifdef POOR_HASH
  sum &= ~15;
#endif
  return sum % BUCKETS;
}

__attribute__((noinline)) static struct entry *find(struct entry *e, const char *word) {
  for (; e; e = e->next)
    if (memcmp(e->word, word, LONGEST) == 0)
      break;
  return e;
}

__attribute__((noinline)) static void count_word(const char *word) {
  struct entry **bucket = &buckets[hash(word)];
  struct entry *e = find(*bucket, word);
  if (!e) {
    e = &entries[used++];
    memcpy(e->word, word, LONGEST);
    e->next = *bucket;
    *bucket = e;
  }
  e->count++;
}

int main(void) {
  char word[LONGEST];
  for (int i = 0; i < WORDS; i++) {
    next_word(word);
    count_word(word);
  }
  printf("%d distinct words\n", used);
}
