package finetune

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"mettle/engine/internal/device"
	"mettle/engine/internal/device/cpu"
	"mettle/engine/internal/device/discover"
	"mettle/engine/internal/finetune/runfolder"
	"mettle/engine/internal/finetune/sample"
	"mettle/engine/internal/job"
	"mettle/engine/internal/model"
	"mettle/engine/internal/op"
	"mettle/engine/internal/session"
	"mettle/engine/internal/system"
	"mettle/engine/internal/worker"
	"mettle/engine/report"
	"mettle/engine/tensor"
)

// The test binary is also the worker, whose environment names a fault as "NAME AT TIMES", and an app that can be killed.
const (
	faultKey   = "TEST_FAULT"
	dirKey     = "TEST_DIR"
	crampedKey = "TEST_CRAMPED"
	appRole    = "be the app"
)

// small has 10 training pictures, and so 4 epochs of 4 steps.
const small = "model = 'eomt-tiny'\nsize = 32\nepochs = 4\nbatch = 3\npoints = 64\nvalidation = 0.25\nsave_every = '5s'\n"

var shared string // a folder for what tests have in common

func TestMain(m *testing.M) {
	if worker.IsChild() {
		runtime.GOMAXPROCS(1) // The work is so small that idle threads would take more time than it does.
		playFault()
		job.Serve(openFake, func() time.Time { moment(); return time.Unix(1e9+elapsed.Load(), 0) })
	}
	if len(os.Args) == 4 && os.Args[1] == appRole {
		if _, err := (&bench{dir: os.Args[2], fault: os.Args[3], host: quietHost()}).try(context.Background(), Options{Resume: true}); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	shared, _ = os.MkdirTemp("", "finetune-test-")
	defer os.RemoveAll(shared)
	os.Setenv("HF_HOME", shared) // Whatever this machine has downloaded plays no part.
	m.Run()
}

// The worker's clock moves only by a second at each run of the device.
var elapsed, moments, updates atomic.Int64

var fault struct {
	name      string
	at, times int64
}

func inDir(name string) string { return filepath.Join(os.Getenv(dirKey), name) }

func exists(path string) bool { _, err := os.Stat(path); return err == nil }

// strikes reports whether the named fault is due at this count, and has not yet struck too often in any worker.
func strikes(name string, count int64) bool {
	for n := int64(0); fault.name == name && count == fault.at && n < max(fault.times, 1); n++ {
		if os.Mkdir(inDir(fmt.Sprint("struck", n)), 0o700) == nil {
			return true
		}
	}
	return false
}

// moment is called all through the work, and is where the app and its worker can be killed.
func moment() {
	if moments.Add(1) == fault.at && fault.name == "kill" {
		_, _ = syscall.Kill(os.Getppid(), syscall.SIGKILL), syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

func playFault() {
	_, _ = fmt.Sscan(os.Getenv(faultKey), &fault.name, &fault.at, &fault.times)
	if diskPoll = 5 * time.Millisecond; os.Getenv(crampedKey) == "true" {
		hostRoom = func(int64) int64 { return 0 }
	}
	freeDisk = func(string) int64 {
		if exists(inDir("full")) {
			return 1000
		}
		return 1e12
	}
	var saves atomic.Int64
	writeFolder = func(f runfolder.Folder, s runfolder.Save) error {
		number, latest := saves.Add(1), s.Latest
		if strikes("full-disk", number) {
			_ = os.WriteFile(inDir("full"), nil, 0o600)
		}
		if latest != nil {
			s.Latest = func(slot session.Slot, name string) (*tensor.Tensor, error) {
				if strings.HasPrefix(name, "layers.1.norm") {
					moment()
				}
				if exists(inDir("full")) {
					return nil, syscall.ENOSPC
				}
				return latest(slot, name)
			}
		}
		err := f.Write(s)
		if moment(); strikes("unplug-output", number) {
			_ = os.Rename(string(f), inDir("away"))
		}
		return err
	}
}

// fakeDevice is the CPU, which may call itself a GPU.
type fakeDevice struct {
	device.Device
	gpu bool
}

func openFake(name string, _ discover.Options) (device.Device, error) {
	if name == discover.GPU {
		return nil, device.ErrUnavailable
	}
	return fakeDevice{cpu.New(cpu.Options{Threads: 1}), name == report.Metal}, nil
}

func (d fakeDevice) Info() device.Info {
	if d.gpu {
		return device.Info{Kind: device.Metal, Name: "Apple Q9", WorkingSet: 100e9}
	}
	return d.Device.Info()
}

func (d fakeDevice) Load(ctx context.Context, plan *op.Plan) (device.Program, error) {
	program, err := d.Device.Load(ctx, plan)
	return &fakeProgram{Program: program, trains: true}, err
}

type fakeProgram struct {
	device.Program
	trains, updates, poisoned bool
}

func (p *fakeProgram) Extend(ctx context.Context, plan *op.Plan) (device.Program, error) {
	program, err := p.Program.Extend(ctx, plan)
	return &fakeProgram{Program: program, updates: slices.ContainsFunc(plan.Steps, func(o op.Op) bool { return op.Name(o) == "AdamW" })}, err
}

// Run strikes once this worker has made so many updates.
func (p *fakeProgram) Run(ctx context.Context) (time.Duration, error) {
	elapsed.Add(1)
	switch count := updates.Load(); {
	case p.updates:
		updates.Add(1)
	case !p.trains:
		if strikes("cold-pass", count) {
			elapsed.Add(10)
		}
	case strikes("gpu-fault", count):
		return 0, errors.New("the GPU hung")
	case strikes("crash", count):
		panic("a fault in the driver")
	case strikes("nan", count):
		p.poisoned = true
	case strikes("hold", count):
		<-ctx.Done()
	case strikes("unplug-dataset", count):
		_ = os.Rename(inDir("data"), inDir("away"))
	case strikes("spoil", count):
		_ = os.WriteFile(inDir("data/"+os.Getenv("TEST_SPOIL")), []byte("spoilt"), 0o600)
	}
	return p.Program.Run(ctx)
}

func (p *fakeProgram) Read(t *op.Tensor, offset int64, data []byte) error {
	err := p.Program.Read(t, offset, data)
	if p.poisoned && len(data) == 4 {
		binary.LittleEndian.PutUint32(data, math.Float32bits(float32(math.NaN())))
	}
	return err
}

func quietHost() job.Host {
	return job.Host{
		Machine:   func() report.Machine { return report.Machine{Chip: "Apple Q9", Cores: 8} },
		Power:     func() report.Power { return report.Power{Source: system.Mains} },
		Read:      func(int) system.Reading { return system.Reading{} },
		OtherLoad: func(context.Context) system.Load { return system.Load{} },
		StayAwake: func(string) func() { return func() {} },
	}
}

// bench is a folder with a home, a dataset in "data", and a place for a model in "out".
type bench struct {
	dir, fault string
	cramped    bool // There is no room for a cache, or for a copy of the weights.
	beat       time.Duration
	host       job.Host
	options    job.Options
	onEvent    func(job.Event)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBench(t testing.TB, fault, settings string) *bench {
	b := &bench{dir: t.TempDir(), fault: fault, host: quietHost()}
	must(t, sample.Write(b.path("data"), 13, 40, map[string]string{"mettle.toml": settings}))
	return b
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) struck() bool { return exists(b.path("struck0")) }

func (b *bench) runner() *job.Runner {
	return &job.Runner{Home: b.path("home"), Host: b.host, Worker: worker.Worker{
		Beat:        cmp.Or(b.beat, 50*time.Millisecond),
		Environment: []string{fmt.Sprint(crampedKey, "=", b.cramped), faultKey + "=" + b.fault, dirKey + "=" + b.dir, "GORACE=halt_on_error=1"},
	}}
}

func (b *bench) filled(o Options) Options {
	if o.Dataset == "" {
		o.Dataset = b.path("data")
	}
	if o.Output == "" {
		o.Output = b.path("out")
	}
	return o
}

func (b *bench) try(ctx context.Context, o Options) (*report.Run, error) {
	b.options.Threads = 2
	return Run(ctx, b.runner(), b.options, b.filled(o), b.onEvent)
}

func (b *bench) run(t testing.TB, o Options) *report.Finetune {
	t.Helper()
	run, err := b.try(t.Context(), o)
	must(t, err)
	return run.Finetune
}

// outcome is all that a run has learned: the best weights, and every epoch's loss and score to the last bit.
func (b *bench) outcome(t testing.TB) string {
	t.Helper()
	state, err := runfolder.Folder(b.path("out")).Read()
	must(t, err)
	weights, err := os.ReadFile(b.path("out/model.safetensors"))
	must(t, err)
	text := strconv.FormatBool(state.Run.Finetune.Done)
	for _, epoch := range state.Run.Finetune.Epochs {
		text += fmt.Sprint(" ", epoch.Loss, " ", epoch.MIoU)
	}
	return text + string(weights)
}

var outcomes sync.Map

// expectUnbroken compares a bench's outcome with that of a run with the same settings that nothing disturbed.
func (b *bench) expectUnbroken(t *testing.T, settings string) {
	t.Helper()
	want, known := outcomes.Load(settings)
	if !known {
		unbroken := newBench(t, "", settings)
		unbroken.run(t, Options{})
		want = unbroken.outcome(t)
		outcomes.Store(settings, want)
	}
	if got := b.outcome(t); got != want || !strings.HasPrefix(got, "true") {
		t.Errorf("it ends with %.150q, and an unbroken run with %.150q", got, want)
	}
}

func causes(f *report.Finetune) string {
	var list []string
	for _, i := range f.Interruptions {
		list = append(list, i.Cause)
	}
	return strings.Join(list, " ")
}

func openOutput(t *testing.T, b *bench) *model.Model {
	t.Helper()
	m, err := model.Open(b.path("out"))
	must(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}
