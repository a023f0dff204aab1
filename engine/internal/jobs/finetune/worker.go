package finetune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mettle/engine/internal/finetune/feed"
	"mettle/engine/internal/finetune/runfolder"
	"mettle/engine/internal/job"
	"mettle/engine/internal/measure"
	"mettle/engine/internal/series"
	"mettle/engine/internal/words"
	"mettle/engine/report"
)

const (
	newsEvery    = 250 * time.Millisecond
	publishEvery = 2 * time.Second // Each time, the history is written too.
	// Previews come at most this often, and take at most this share of the time.
	previewEvery = 2 * time.Second
	previewShare = 0.02
	mostLosses   = 100
)

// request asks for a run to go on from a state.
type request struct {
	Dataset      string
	Folder       runfolder.Folder
	PicturesFile string // for the best and the worst; empty if there is no home
	State        *runfolder.State
	TimeLeft     time.Duration // zero if there is no limit
	SaveEvery    time.Duration
	Unattended   bool
	Previews     bool
}

// trainJob trains until the run is done, is out of time, or is stopped. Its outputs are previews.
var trainJob = job.NewStream("fine-tune", func(ctx context.Context, t *job.Task, r request, preview func([]report.Picture)) error {
	began := t.Now()
	r.State.Run = t.Run
	tr, err := newTrainer(ctx, t, r.State, r.Folder, r.Dataset)
	if err != nil {
		return err
	}
	defer tr.close()
	l := &loop{trainer: tr, request: r, record: t.Run.Finetune, preview: preview, began: began, counted: began, onDisk: t.Run.Finetune.Step}
	err = l.run(ctx)
	if errors.Is(err, errOutOfTime) || errors.Is(err, errDatasetGone) || errors.Is(err, context.Canceled) {
		// The run is sound, so it is saved first. A failure to save is not hidden behind the reason for stopping.
		err = cmp.Or(l.saveNow(ctx), err)
	}
	_ = l.awaitSave() // Whatever it has not saved is done again.
	l.note()
	return err
})

// loop is a run in progress.
type loop struct {
	*trainer
	request
	record  *report.Finetune
	preview func([]report.Picture)
	pace    pace
	saver
	onDisk int // the step whose weights the folder has

	began, counted             time.Time
	told, published, previewed time.Time
	previewTook                time.Duration
	stepsTaken, epochsEnded    int // by this worker
}

func (l *loop) run(ctx context.Context) error {
	if err := l.begin(ctx); err != nil {
		return err
	}
	r := l.state.Recipe
	stream := l.feed.Start(ctx, l.record.Step, r.Steps())
	defer stream.Close()
	for !l.record.Done {
		var err error
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case l.record.Step/r.EpochSteps > len(l.record.Epochs):
			err = l.endEpoch(ctx)
		case l.TimeLeft > 0 && l.Now().Sub(l.began) >= l.TimeLeft && l.stepsTaken+l.epochsEnded > 0:
			return cmp.Or(l.keepUnfinishedModel(ctx), errOutOfTime)
		default:
			if err = l.takeStep(ctx, stream); err == nil {
				err = l.saveIfDue(ctx)
			}
		}
		if err = cmp.Or(err, l.showPreviews(ctx)); err != nil {
			return err
		}
		l.tell(fmt.Sprintf("Epoch %d of %d", min(len(l.record.Epochs)+1, r.Epochs), r.Epochs))
	}
	return nil
}

// begin times what the steps will not show until an epoch ends, and gives the first previews.
func (l *loop) begin(ctx context.Context) error {
	l.Send(job.News{Activity: "Starting", Done: float64(l.record.Step) / float64(l.record.Steps)})
	l.record.Kernels, l.record.Memory.PlannedBytes = l.session.Plan.Fit.Kernels, l.session.Plan.BytesWith(1)
	l.pace.epochSteps = l.state.Recipe.EpochSteps
	_, err := l.timeAllButSteps(ctx, &l.pace.timing, l.Folder)
	if err == nil {
		err = l.showPreviews(ctx)
	}
	l.savedAt = l.Now()
	l.SaveOnStop()
	return err
}

func nextBatch(stream *feed.Stream) (*feed.Batch, error) {
	batch, err := stream.Next()
	if errors.Is(err, feed.ErrSkip) {
		err = errDatasetGone
	}
	return batch, err
}

func (l *loop) takeStep(ctx context.Context, stream *feed.Stream) error {
	began := l.Now()
	batch, err := nextBatch(stream)
	if err != nil {
		return err
	}
	waited := l.Now().Sub(began)
	loss, err := l.step(ctx, batch.Pixels, batch.Labels)
	if err != nil {
		return err
	}
	took, s := l.Now().Sub(began), l.state
	l.record.Step, l.stepsTaken, s.EpochLoss = l.record.Step+1, l.stepsTaken+1, s.EpochLoss+loss
	s.Losses.Add(loss)
	l.pace.addStep(took.Seconds(), waited.Seconds())
	if s.Whole.Add(took, waited); len(l.record.Epochs) > 0 {
		s.Later.Add(took, waited)
	}
	return nil
}

// endEpoch validates, keeps the model if it is the best so far, and saves.
func (l *loop) endEpoch(ctx context.Context) error {
	began, f := l.Now(), l.record
	found, err := l.validateAndTell(ctx)
	if err != nil {
		return err
	}
	l.note()
	epoch := report.Epoch{Loss: l.state.EpochLoss / float64(l.state.Recipe.EpochSteps), MIoU: found.tally.MeanIoU(), Seconds: f.Seconds}
	for _, earlier := range f.Epochs {
		epoch.Seconds -= earlier.Seconds
	}
	f.Epochs, l.state.EpochLoss, l.epochsEnded = append(f.Epochs, epoch), 0, l.epochsEnded+1
	if f.BestEpoch == 0 || epoch.MIoU >= f.MIoU {
		err = l.keepBest(found, len(f.Epochs))
	}
	f.Done = len(f.Epochs) == l.state.Recipe.Epochs
	if err == nil {
		err = l.saveEpoch(ctx)
	}
	l.pace.addEpochEnd(l.Now().Sub(began).Seconds())
	l.published = time.Time{}
	return err
}

// keepUnfinishedModel gives a run that is out of time in its first epoch a model all the same.
func (l *loop) keepUnfinishedModel(ctx context.Context) error {
	if l.record.BestEpoch > 0 {
		return nil
	}
	found, err := l.validateAndTell(ctx)
	if err != nil {
		return err
	}
	return l.keepBest(found, 0)
}

func (l *loop) validateAndTell(ctx context.Context) (*scores, error) {
	return l.validate(ctx, func(done int) {
		if l.Now().Sub(l.told) >= newsEvery {
			l.told = l.Now()
			l.Send(job.News{Activity: fmt.Sprintf("Validating: %d of %s", done, words.Count(l.record.Validation, "picture"))})
		}
	})
}

// keepBest makes the model as it is now the one that the record describes, and that the next save writes.
func (l *loop) keepBest(found *scores, epoch int) error {
	best, worst := found.extremes()
	if err := l.holdBest(slices.Concat(best, worst)); err != nil {
		return err
	}
	var pixels int64
	for _, overlap := range found.tally {
		pixels += overlap.Truth
	}
	shownIn := make([]int, len(found.tally))
	for _, e := range l.pictures.train.examples {
		for i := 0; e != nil && i < len(e.Classes); i++ {
			shownIn[e.Classes[i]]++
		}
	}
	f := l.record
	f.MIoU, f.BestEpoch, f.Classes, f.Best, f.Worst = found.tally.MeanIoU(), epoch, nil, scoresOf(best), scoresOf(worst)
	for label, overlap := range found.tally {
		if iou, scored := overlap.IoU(); scored {
			f.Classes = append(f.Classes, report.FinetuneClass{Name: l.state.Dataset.Classes[label], IoU: iou, Share: float64(overlap.Truth) / float64(pixels), Pictures: shownIn[label]})
		}
	}
	return nil
}

func scoresOf(list []*thumbnail) (all []report.PictureScore) {
	for _, s := range list {
		all = append(all, s.PictureScore)
	}
	return all
}

func (l *loop) showPreviews(ctx context.Context) error {
	wait := max(previewEvery, time.Duration(float64(l.previewTook)/previewShare))
	if !l.Previews || l.record.Done || l.Now().Sub(l.previewed) < wait {
		return nil
	}
	began := l.Now()
	found, err := l.glance(ctx, previews)
	if err != nil {
		return err
	}
	l.preview(l.pictures.paint(slices.SortedFunc(slices.Values(found.shown), func(a, b *thumbnail) int { return cmp.Compare(a.index, b.index) })))
	if !l.previewed.IsZero() { // The first also decodes the pictures.
		l.previewTook = l.Now().Sub(began)
	}
	l.previewed = l.Now()
	return nil
}

// tell sends the progress, and now and then the whole record.
func (l *loop) tell(activity string) {
	now, r := l.Now(), l.state.Recipe
	if now.Sub(l.told) < newsEvery {
		return
	}
	news := job.News{Activity: activity, Left: measure.Seconds(l.pace.left(r.Steps()-l.record.Step, r.Epochs-len(l.record.Epochs)))}
	if l.told = now; now.Sub(l.published) >= publishEvery {
		l.note()
		news.Run, l.published = l.Run, now
	}
	l.Send(news)
}

// note brings the record and the state up to date.
func (l *loop) note() {
	f, s, now := l.record, l.state, l.Now()
	f.Seconds, l.counted = f.Seconds+now.Sub(l.counted).Seconds(), now
	f.Losses, f.LossSteps = means(s.Losses), s.Losses.Stride
	if timing := cmp.Or(s.Later, s.Whole); timing.Seconds > 0 {
		f.StepSeconds, f.DataWait = timing.Seconds/float64(timing.Steps), timing.Waited/timing.Seconds
	}
	if s.LossScale, s.CleanSteps = 0, 0; l.session.Progress.Scaled {
		s.LossScale, s.CleanSteps = l.session.Progress.LossScale, l.session.Progress.CleanSteps
	}
	f.Memory.PeakBytes = max(f.Memory.PeakBytes, l.device.Memory().Peak)
	measure.NoteMemory(&f.Memory, l.device, l.Read().Process)
	for _, text := range l.pictures.takeNews() {
		warn(l.Run, report.Warning{Code: warningSkipped, Text: text})
	}
}

func means(s *series.Series) (values []float64) {
	for _, stretch := range s.Stretches {
		values = append(values, stretch.Mean)
	}
	return values
}
