package parquet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

func TestDuckDBReadsEveryColumn(t *testing.T) {
	testenv.Need(t, "duckdb")
	sh := testenv.NewShell(t)
	leaf := streamtest.Named("peek", "parse\xff")
	leaf.Address, leaf.Mode, leaf.Lines[0].Line = wire.Some[uint64](0xffffffff81000000), wire.ModeKernel, 12
	cycles := wire.Event{Name: "cycles", Unit: wire.UnitCount}
	sh.Write("in.prof", string(streamtest.Stream{
		Sources:  []wire.Source{{Host: "web1", FirstTime: wire.Some[wire.Nanos](5e9), WallTime: wire.Some[wire.Nanos](1e18)}},
		Accounts: []wire.Account{{Lost: 2}},
		Rows: []streamtest.Row{{Event: cycles}, {
			Event: cycles, Thread: wire.Thread{Source: 1, PID: wire.Some[wire.PID](-1)}, Stack: []streamtest.Frame{leaf, {}},
			Time: wire.Some[wire.Nanos](7e9), Count: wire.Some[uint64](3), Weight: wire.WeightOf(250), Cut: true,
			Labels: []wire.Label{{Key: "job", Text: "a"}, {Key: "job", Text: "b"}},
			Fields: []wire.Field{{Name: "fd", Type: wire.FieldSigned, Number: 1<<64 - 1}, {Name: "p", Type: wire.FieldPointer, Number: 1 << 63}},
		}},
	}.Bytes(t)))
	query := func(sql string) string { return `duckdb -csv -noheader -nullvalue - -c "` + sql + `"` }
	sh.OK("prof-write in.prof -o out.parquet")
	sh.Prints(query(`select count, weight, epoch(timestamp)::bigint, host, pid, function, cut, len(stack), stack[1].line,
		stack[1].inlined, stack[2].function, stack[2].address, stack[3].mode, labels['job'], fields['fd'].number,
		fields['p'].number, fields['p'].text from 'out.parquet'`),
		"-,0.0,-,-,-,[unknown],false,0,-,-,-,-,-,-,-,-,-\n"+
			"3,250.0,1000000002,web1,-1,peek,true,3,12,true,parse\\xff,0xffffffff81000000,-,\"a,b\",-1,-,0x8000000000000000\n")
	sh.Prints(query("select decode(value) from parquet_kv_metadata('out.parquet')"), "Incomplete: 2 samples lost by the kernel\n")

	// Enough rows for many pages, and two row groups.
	var folded strings.Builder
	const rows = 140_000
	for i := range rows {
		fmt.Fprintf(&folded, "main;%sf%d %d\n", strings.Repeat("g;", i%3), i, i)
	}
	sh.Write("in.folded", folded.String())
	sh.Prints("prof-read in.folded | prof-write --format parquet | cat >big.parquet; "+
		query("select count(*), sum(len(stack)) from 'big.parquet' where stack[1].function = 'f' || weight::bigint"),
		fmt.Sprintf("%d,%d\n", rows, 3*rows-1))
}

func TestTheFleetRecipeGivesTheFiguresOfProfAgg(t *testing.T) {
	testenv.Need(t, "duckdb", "parallel")
	sh := testenv.NewShell(t)
	sh.OK(`ln -s "$ROOT/examples" .`)
	outputs := sh.RunPage("docs/exporting.md")
	hottest := strings.Split(sh.OK("prof-agg --by none --leaf --frames function service.prof | prof-write -f csv --top 1 | tail -1"), ",")
	row := fmt.Sprintf(",NULL,%s,%s\n", strings.TrimSpace(hottest[len(hottest)-1]), hottest[2])
	streamtest.Equal(t, outputs[1], "host,hour,function,cost\nweb1"+row+"web2"+row)
	sh.OK("gzip -t service.firefox.json.gz; grep -q '^events: cpuclock' callgrind.out.service")
}
