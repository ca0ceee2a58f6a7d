package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/redis/go-redis/v9"
)

const (
	roleVariable    = "BENCH_ROLE"
	profileVariable = "BENCH_PROFILES"
)

// process is a child that has said it is ready. A server says so with its URL.
type process struct {
	*exec.Cmd
	url string
	// output is what it prints after that.
	output *bufio.Reader
}

func command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// start runs this program in a role.
func (b *bench) start(role string, args ...string) process {
	cmd := command(must(os.Executable()), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role, profileVariable+"="+b.profiles), os.Stderr
	out := must(cmd.StdoutPipe())
	check(cmd.Start())
	output := bufio.NewReader(out)
	return process{cmd, strings.TrimSpace(must(output.ReadString('\n'))), output}
}

func (b *bench) startBroker() process { return b.start("broker", must(os.MkdirTemp(b.dir, "broker"))) }

// startRedis starts a Redis that syncs its log every second, as the brokers do.
func (b *bench) startRedis() process {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().(*net.TCPAddr)
	check(free.Close())
	cmd := command("redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(address.Port), "--save", "",
		"--appendonly", "yes", "--appendfsync", "everysec", "--dir", must(os.MkdirTemp(b.dir, "redis")))
	check(cmd.Start())
	await("redis-server", func() bool {
		conn, err := net.Dial("tcp", address.String())
		return err == nil && conn.Close() == nil
	})
	return process{Cmd: cmd, url: "redis://" + address.String()}
}

func redisClient(url string) *redis.Client {
	options := must(redis.ParseURL(url))
	options.PoolSize = 64
	return redis.NewClient(options)
}

func (p process) stop() {
	check(p.Process.Signal(syscall.SIGTERM))
	_ = p.Wait()
}

// memory returns a field of the process's status, such as VmRSS, in MiB.
func (p process) memory(field string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))
	kib := regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]
	return must(strconv.ParseFloat(string(kib), 64)) / 1024
}

// cpuTime returns the processor time that a process has used.
func cpuTime(pid int) time.Duration {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	fields := strings.Fields(rest)
	return time.Duration(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) * 10 * time.Millisecond
}

func await(what string, done func() bool) {
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			panic("gave up waiting for " + what)
		}
	}
}

// play is a child's main. A role calls ready once, and returns when ctx ends.
func play(role string, args []string) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	defer profile(os.Getenv(profileVariable), fmt.Sprintf("%s-%d", role, os.Getpid()))()
	roles := map[string]func(context.Context, []string, func(string)){
		"broker": runBroker, "bare": runBareWorker, "toolpool": runToolpoolWorker, "asynq": runAsynqWorker, "mcp": runMCPServer,
		"slow-toolpool": runSlowToolpoolWorker, "slow-asynq": runSlowAsynqWorker, "configured-broker": runConfiguredBroker,
	}
	roles[role](ctx, args, func(url string) { fmt.Println(url) })
}

func runBroker(ctx context.Context, args []string, ready func(string)) {
	broker := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: args[0], SyncInterval: time.Second,
	}))
	broker.Start()
	ready(broker.ClientURL())
	<-ctx.Done()
}

// profile starts profiling, unless dir is empty, and returns what ends it.
func profile(dir, name string) func() {
	if dir == "" {
		return func() {}
	}
	check(os.MkdirAll(dir, 0o755))
	create := func(kind string) *os.File { return must(os.Create(filepath.Join(dir, name+"."+kind))) }
	runtime.SetMutexProfileFraction(100)
	check(pprof.StartCPUProfile(create("cpu")))
	return func() {
		pprof.StopCPUProfile()
		for _, kind := range []string{"allocs", "mutex"} {
			check(pprof.Lookup(kind).WriteTo(create(kind), 0))
		}
	}
}
