package finetune

import (
	"math"
	"testing"

	"mettle/engine/internal/job"
	"mettle/engine/report"
)

// paceAfter is the pace of a run with epochs of 8 steps, after so many that are alike.
func paceAfter(steps int, took, waited float64, t timing) *pace {
	p := &pace{timing: t, epochSteps: 8}
	for range steps {
		p.addStep(took, waited)
	}
	return p
}

// An epoch is 4 s of steps and 1 s of validation. A save is 1 s of copying, and then so long on the disk.
// Every other save has no best model, and is a quarter smaller.
func TestTheTimeLeftCountsSavesBeforeAnyHasBeenMade(t *testing.T) {
	for name, c := range map[string]struct {
		save saveTime
		want float64
	}{
		"a disk that keeps up":   {saveTime{1, 3, true}, 10*5 + 9*(1+0.75)/2 + 1},
		"a disk that falls back": {saveTime{1, 7, true}, 10*5 + 9*((1+2)+(0.75+0.25))/2 + 2},
		"no room to save a copy": {saveTime{1, 3, false}, 10*5 + 9*(4.0+3)/2 + 1},
	} {
		planned := timing{step: 0.5, coldValidation: 1, warmValidation: 1, save: c.save}
		running := paceAfter(4, 0.5, 0, planned)
		if left, total := running.left(80, 10), planned.total(80, 10, 8); math.Abs(left-c.want) > 1e-9 || math.Abs(total-c.want) > 1e-9 {
			t.Errorf("%s: %g s are left and %g s were planned; want %g", name, left, total, c.want)
		}
	}
}

func TestTheTimeLeftFollowsTheEpochsOnceTwoHaveEnded(t *testing.T) {
	p := paceAfter(24, 0.5, 0, timing{coldValidation: 100, warmValidation: 100, save: saveTime{100, 100, false}})
	for _, whole := range []float64{50, 2, 4} {
		p.addEpochEnd(whole)
	}
	if left, want := p.left(16, 2), 16*0.5+2*3; left != want {
		t.Errorf("%g s are left; want %g", left, want)
	}
}

// A step is 1 s of work. A batch takes 3 s to decode, and none from the cache. Ten epochs have 76 steps left.
func TestDecodingIsCountedOnlyWhereItWillHappenAgain(t *testing.T) {
	for name, c := range map[string]struct {
		uncached           float64
		sharesCores        bool
		took, waited, want float64
	}{
		"a GPU":                        {0, false, 3, 2, 4*3 + 72*1 + 5 + 9*1},
		"a GPU with half of it cached": {0.5, false, 3, 2, 4*3 + 72*1.5 + 5 + 9*3},
		"a CPU":                        {0, true, 4, 0, 4*4 + 72*1 + 5 + 9*1},
		"a CPU with no cache":          {1, true, 4, 0, 76*4 + 10*5},
	} {
		p := paceAfter(4, c.took, c.waited, timing{coldBatch: 3, coldValidation: 5, warmValidation: 1, firstCold: 1, uncached: c.uncached, sharesCores: c.sharesCores})
		if left := p.left(76, 10); math.Abs(left-c.want) > 1e-9 {
			t.Errorf("%s: %g s are left; want %g", name, left, c.want)
		}
	}
}

func TestNoTimeLeftIsGivenFromTooFewStepsOrTooShortATime(t *testing.T) {
	if few, short := paceAfter(2, 60, 0, timing{}).left(80, 10), paceAfter(50, 0.01, 0, timing{}).left(80, 10); few != 0 || short != 0 {
		t.Errorf("%g s are left after two steps, and %g s after half a second", few, short)
	}
}

func TestASlowFirstPassDoesNotLengthenEveryEpochOfTheFirstForecast(t *testing.T) {
	b, foretold := newBench(t, "cold-pass 0", small), 0.0
	b.onEvent = func(e job.Event) {
		if e.Left > 0 && foretold == 0 {
			foretold = e.Run.Finetune.Seconds + e.Left.Seconds()
		}
	}
	f := b.run(t, Options{Settings: report.FinetuneSettings{Epochs: 20}})
	if !b.struck() || math.Abs(foretold/f.Seconds-1) > 0.05 {
		t.Errorf("%g s were foretold, and it took %g s", foretold, f.Seconds)
	}
}
