package finetune

import (
	"context"
	"time"

	"mettle/engine/internal/device"
	"mettle/engine/internal/failure"
	"mettle/engine/internal/finetune/feed"
	"mettle/engine/internal/finetune/runfolder"
	"mettle/engine/internal/measure"
)

const (
	// A trial times a few steps, and goes on for this long, unless it has taken so many.
	fewestTrialSteps, trialTime, mostTrialSteps = 3, 2 * time.Second, 50
	// A step that would take longer than this is timed on a part of its batch.
	longStep = 8.0
)

// timing is what a trial measured, in seconds. Cold work decodes its pictures, and warm work finds them in the cache.
type timing struct {
	start, step                    float64
	coldBatch, warmBatch           float64
	coldValidation, warmValidation float64
	save                           saveTime

	uncached    float64 // the share of the views that are cold after the first epoch
	firstCold   float64 // and in it
	sharesCores bool    // The pictures are made on the cores that train.
}

// batchWith returns the time to make a batch when a share of its views are cold.
func (t *timing) batchWith(cold float64) float64 {
	return t.warmBatch + cold*max(0, t.coldBatch-t.warmBatch)
}

func (t *timing) stepWith(cold float64) float64 {
	batch := t.batchWith(cold)
	if t.sharesCores {
		return t.step + batch
	}
	return max(t.step, batch)
}

func (t *timing) laterStep() float64 { return t.stepWith(t.uncached) }

func (t *timing) laterValidation() float64 {
	return t.warmValidation + t.uncached*max(0, t.coldValidation-t.warmValidation)
}

// total returns the time of the steps and the epochs that are left.
func (t *timing) total(steps, epochs, epochSteps int) float64 {
	first := min(steps, epochSteps)
	total := t.start + float64(first)*t.stepWith(t.firstCold) + t.coldValidation + float64(steps-first)*t.laterStep() + float64(epochs-1)*t.laterValidation()
	return total + t.save.delay(epochs, total/float64(epochs))
}

func (c *candidate) measured(t *timing) {
	r, f := c.state.Recipe, c.state.Run.Finetune
	c.timing, c.Measured, c.Seconds = t, true, t.total(r.Steps()-f.Step, r.Epochs-len(f.Epochs), r.EpochSteps)
}

// time runs a few real steps of a candidate that fits, and keeps nothing of them. An emulated time would say nothing.
func (p *planner) time(ctx context.Context, c *candidate) error {
	if c.refusal != nil || c.timing != nil || p.target.Device.Info().Kind == device.Emulator {
		return nil
	}
	began, state := p.Now(), *c.state
	tr, err := newTrainer(ctx, p.Task, &state, p.Folder, p.Source.Path)
	if failure.ShortOfMemory(err) {
		c.refusal = err
		return nil
	} else if err != nil {
		return err
	}
	defer tr.close()
	state.Recipe.LearningRate = 0 // A rate that is too high is for the run to find and report.
	p.Progress("Timing a few steps", 0)
	t := &timing{}
	batch, err := tr.timeAllButSteps(ctx, t, p.Folder)
	if err != nil {
		return err
	}
	// The run starts in the same way. Choosing kernels counts, since the run goes on with any races left unfinished.
	t.start = p.Now().Sub(began).Seconds()
	if err := tr.timeSteps(ctx, t, batch); err != nil {
		return err
	}
	c.MemoryBytes, p.timed = tr.session.Plan.BytesWith(1), c
	c.measured(t)
	return nil
}

func (tr *trainer) seconds(work func() error) (float64, error) {
	began := tr.Now()
	err := work()
	return tr.Now().Sub(began).Seconds(), err
}

// timeAllButSteps times pictures, validation and a save, each with the machine to itself, and returns a batch.
// It changes no weight, so a run can do it too.
func (tr *trainer) timeAllButSteps(ctx context.Context, t *timing, near runfolder.Folder) (batch *feed.Batch, err error) {
	t.sharesCores = tr.device.Info().Kind == device.CPU
	if batch, err = tr.timeBatches(ctx, t); err != nil {
		return nil, err
	}
	if err = tr.timeValidation(ctx, t); err != nil {
		return nil, err
	}
	t.save, err = tr.timeSave(ctx, near)
	return batch, err
}

func (tr *trainer) timeSteps(ctx context.Context, t *timing, batch *feed.Batch) error {
	size, pictures := tr.state.Recipe.Batch, tr.state.AtOnce
	step := func(ctx context.Context) (time.Duration, error) {
		_, err := tr.step(ctx, batch.Pixels.Rows(0, pictures), batch.Labels.Rows(0, pictures))
		return 0, err
	}
	timer := measure.Timer{Now: tr.Now, Before: func(measure.Samples) error {
		tr.Progress("Timing a few steps", 0)
		return nil
	}}
	warmUp, err := timer.Once(ctx, step)
	if err != nil {
		return err
	}
	if pictures = size; warmUp.Wall.Seconds()*float64(size)/float64(tr.state.AtOnce) > longStep {
		pictures = min(size, 2*tr.state.AtOnce)
	}
	began := tr.Now()
	samples, err := timer.While(ctx, step, func(s measure.Samples) bool {
		return len(s) < fewestTrialSteps || tr.Now().Sub(began) < trialTime && len(s) < mostTrialSteps
	})
	if err == nil {
		t.step = trimmedMean(samples).Wall.Seconds() * float64(size) / float64(pictures)
	}
	return err
}

// trimmedMean leaves out the slowest time, which a passing load or a cold start may have caused.
func trimmedMean(samples measure.Samples) measure.Sample {
	if len(samples) == fewestTrialSteps {
		return samples.Median()
	}
	return samples.Sorted()[:len(samples)-1].Mean()
}

// timeBatches makes the first few batches twice, with enough of them to keep every worker busy, and returns one.
func (tr *trainer) timeBatches(ctx context.Context, t *timing) (batch *feed.Batch, err error) {
	f, r := tr.feed, tr.state.Recipe
	count := min(r.EpochSteps, (2*f.Workers+r.Batch-1)/r.Batch)
	makeAll := func() (err error) {
		stream := f.Start(ctx, 0, count)
		defer stream.Close()
		for i := 0; i < count && err == nil; i++ {
			batch, err = nextBatch(stream)
		}
		return err
	}
	if t.coldBatch, err = tr.seconds(makeAll); err == nil {
		t.warmBatch, err = tr.seconds(makeAll)
	}
	t.coldBatch, t.warmBatch = t.coldBatch/float64(count), t.warmBatch/float64(count)
	// At their own resolution, a picture is decoded once for many views.
	all, _ := f.Bytes()
	t.firstCold = min(1, float64(len(f.Sizes))/float64(r.EpochSteps*r.Batch))
	t.uncached = t.firstCold * max(0, 1-float64(f.Cache.Bytes)/float64(all))
	return batch, err
}

func (tr *trainer) timeValidation(ctx context.Context, t *timing) (err error) {
	var found *scores
	glance := func() (err error) {
		found, err = tr.glance(ctx, max(previews, 2*tr.labellers()))
		return err
	}
	if t.coldValidation, err = tr.seconds(glance); err == nil {
		t.warmValidation, err = tr.seconds(glance)
	}
	if err != nil {
		return err
	}
	decoding := max(0, t.coldValidation-t.warmValidation) * float64(len(tr.state.Dataset.Validation)) / float64(max(found.pictures, 1))
	t.warmValidation *= float64(tr.validationWindows()) / float64(max(found.windows, 1))
	t.coldValidation = t.warmValidation + decoding
	return nil
}

func (tr *trainer) validationWindows() (windows int) {
	side := tr.state.Recipe.Size
	for _, size := range runfolder.Sizes(tr.state.Dataset.Validation) {
		seen := tr.feed.Processor.Resized(size)
		windows += ((seen.X + side - 1) / side) * ((seen.Y + side - 1) / side)
	}
	return windows
}
