// Steady imitates a service: it answers the same kinds of request until it has
// used 30 seconds of CPU time.
package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"regexp"
	"slices"
	"syscall"
	"time"
)

type order struct {
	ID       int
	Customer string
	Items    []string
	Prices   map[string]float64
}

var validItem = regexp.MustCompile(`^item-[0-9]+(-[a-z]+)?$`)

func request(serial int) ([]byte, error) {
	orders := make([]order, 20)
	for i := range orders {
		id := (serial*31 + i*7919) % 10007
		item := fmt.Sprintf("item-%d-blue", id)
		orders[i] = order{id, fmt.Sprint("customer ", id%97), []string{item}, map[string]float64{item: float64(id) / 7}}
	}
	return json.Marshal(orders)
}

func answer(body []byte) ([sha256.Size]byte, error) {
	var orders []order
	if err := json.Unmarshal(body, &orders); err != nil {
		return [sha256.Size]byte{}, err
	}
	orders = slices.DeleteFunc(orders, func(o order) bool { return !validItem.MatchString(o.Items[0]) })
	slices.SortFunc(orders, func(a, b order) int { return cmp.Or(cmp.Compare(a.Customer, b.Customer), a.ID-b.ID) })
	return sha256.Sum256(fmt.Append(nil, orders)), nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	for serial := 0; serial%100 != 0 || cpuTime() < 30*time.Second; serial++ {
		body, err := request(serial)
		if err == nil {
			_, err = answer(body)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
