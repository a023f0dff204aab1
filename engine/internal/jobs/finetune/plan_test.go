package finetune

import (
	"context"
	"math"
	"os"
	"strings"
	"testing"

	"mettle/engine/internal/device/cpu"
	"mettle/engine/internal/failure"
	"mettle/engine/internal/finetune/recipe"
	"mettle/engine/internal/finetune/runfolder"
	"mettle/engine/internal/hub"
	"mettle/engine/internal/session"
	"mettle/engine/report"
)

func (b *bench) plan(t *testing.T, o Options) *Plan {
	t.Helper()
	plan, err := Propose(t.Context(), b.runner(), b.options, b.filled(o), nil)
	must(t, err)
	return plan
}

// The worker's clock counts the device's runs, so this checks that the plan leaves none out.
func TestThePlanForetellsTheRunAndTrainsNothing(t *testing.T) {
	b := newBench(t, "", small)
	plan := b.plan(t, Options{Settings: report.FinetuneSettings{Size: 30, Epochs: 8}})
	if exists(b.path("out")) || exists(b.path("home/runs")) || plan.Err() != nil || !plan.Measured || plan.Steps != 32 || plan.StepSeconds != 2 ||
		!strings.Contains(strings.Join(plan.Warnings, " "), "32 and not 30") {
		t.Errorf("the plan is %+v", plan)
	}
	if small := plan.Alternatives[len(plan.Alternatives)-1]; small.Download.Name != hub.SmallBackbone || small.Measured || small.Seconds <= plan.Seconds {
		t.Errorf("the last alternative is %+v", small)
	}
	f := b.run(t, Options{Settings: plan.Settings})
	if math.Abs(plan.Seconds/f.Seconds-1) > 0.05 || f.Memory.PlannedBytes != plan.MemoryBytes || f.Recipe != plan.Recipe {
		t.Errorf("the plan is %+v, and the run %+v", plan, f)
	}
}

func TestEpochsAreCutToFitTheNight(t *testing.T) {
	slow := &timing{step: 400, warmValidation: 100, coldValidation: 100}
	p := plannerFor(t, false, 0, 512)
	p.Asked.Model, p.Timed, p.measure = "eomt-tiny", true, func(_ context.Context, c *candidate) error { c.measured(slow); return nil }
	p.data.Sizes = p.data.Sizes[:20]
	c, err := p.choose(t.Context())
	if must(t, err); c.Seconds > night || c.Seconds < 0.8*night || len(p.notes) != 1 {
		t.Errorf("it chose %+v, and said %q", c.Choice, p.notes)
	}
}

// plannerFor plans for 2,000 pictures of the given side, on a device that does 4 TFLOPS.
func plannerFor(t *testing.T, gpu bool, limit int64, side int) *planner {
	t.Helper()
	m := runfolder.Manifest{Classes: []string{"a", "b"}}
	for range 2000 {
		m.Train = append(m.Train, runfolder.Picture{Name: "a.jpg", Width: side, Height: side})
	}
	p := &planner{
		question: question{Source: source{Manifest: m}, MayDownload: true, Asked: recipe.Asked{FinetuneSettings: report.FinetuneSettings{Precision: "bf16"}}},
		data:     dataOf(m), freeDisk: -1, target: session.Target{Device: fakeDevice{cpu.New(cpu.Options{}), gpu}, Limit: session.Unlimited, Free: session.Unlimited},
	}
	if limit > 0 {
		p.target.Limit = limit
	}
	p.measure = func(_ context.Context, c *candidate) error {
		p.timed = c
		c.measured(&timing{step: c.flops * float64(c.Settings.Batch) / 4e12})
		return nil
	}
	return p
}

func TestTheProposalSuitsTheMachineAndThePictures(t *testing.T) {
	longer := plannerFor(t, true, 0, 3000)
	longer.Asked.Epochs = 50
	for want, p := range map[string]*planner{
		hub.BaseBackbone + ", 518 pixels, bf16, batch 16, 50 epochs":                longer,
		hub.PinnedName + ", 512 pixels, bf16, batch 8, 16 epochs":                   plannerFor(t, true, 0, 3000),
		hub.PinnedName + ", 512 pixels, bf16, batch 8, 16 epochs, 12 frozen layers": plannerFor(t, true, 5.3e9, 3000),
		hub.SmallBackbone + ", 518 pixels, bf16, batch 8, 16 epochs":                plannerFor(t, false, 0, 3000),
		hub.SmallBackbone + ", 126 pixels, bf16, batch 8, 16 epochs":                plannerFor(t, true, 0, 128),
	} {
		c, err := p.choose(t.Context())
		if must(t, err); c.Settings.String() != want || c.Download == nil || c.Download.Licence == "" || c.MemoryBytes > p.target.Limit {
			t.Errorf("it chose %s in %d bytes, want %s", c.Settings, c.MemoryBytes, want)
		}
	}
}

func TestAJobWithNoRoomIsRefusedWithWhatFits(t *testing.T) {
	b := newBench(t, "", strings.Replace(small, "size = 32", "size = 256", 1)+"freeze = 0")
	b.options.MemoryLimit = 6e6
	plan := b.plan(t, Options{})
	if plan.Refusal == nil || plan.Refusal.Cause != report.CauseOutOfMemory || plan.Measured || len(plan.Alternatives) != 1 || !plan.Alternatives[0].Measured {
		t.Fatalf("the plan is %+v", plan)
	}
	fits := plan.Alternatives[0]
	if run, err := b.try(t.Context(), Options{}); run != nil || err == nil || failure.Of(err).BadInput || !strings.Contains(err.Error(), fits.flags()) || exists(b.path("out")) {
		t.Errorf("the run ended with %v", err)
	}
	fits.Settings.Epochs = 1
	if f := b.run(t, Options{Settings: fits.Settings}); !f.Done || f.Memory.PeakBytes > 6e6 {
		t.Errorf("what fits gave %+v", f)
	}

	b = newBench(t, "", small)
	must(t, os.WriteFile(b.path("full"), nil, 0o600))
	if _, err := b.try(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), "of disk, and 1 kB is free") {
		t.Errorf("a full disk gave %v", err)
	}
}
