// Package waits derives the events off-cpu and on-cpu from the context switches of a recording.
//
// A reader passes its rows through a [Tracker], in the order of their times, and tells it of the records that
// are not samples. The Tracker follows each live thread from running to waiting and back (thread.go), and learns of
// switches from whichever of these the recording has (switches.go):
//
//   - PERF_RECORD_SWITCH gives the times, but no stack.
//   - A sample of context-switches, just before that record, gives the stack.
//   - sched:sched_switch gives the stack, the state and both threads. In a recording of one command it is missing
//     where another program's thread makes way, so it does not tell when most waits end.
//
// A wait is written when it ends. Running time is given to the thread's next sample of a CPU event, so it adds up
// to what the switches show whatever that event counts, and is right for slices far shorter than the period.
package waits
