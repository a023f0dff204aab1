package finetune

import (
	"context"
	"crypto/rand"
	"os"
	"time"

	"mettle/engine/internal/finetune/runfolder"
	"mettle/engine/internal/measure"
	"mettle/engine/internal/savefile"
	"mettle/engine/internal/system"
)

const (
	// One write of probeBytes can take several times as long as the next, so the disk is timed on
	// several: until they are as large as a save, or have taken probeTime, or number mostProbes.
	probeBytes, probeTime, mostProbes = 32 << 20, time.Second, 9
)

// saveTime is how long the largest save takes, in seconds.
type saveTime struct {
	copying, writing float64
	inBackground     bool
}

// delay returns how long the saves hold up so many epochs, each of which takes so long without them.
func (s saveTime) delay(epochs int, epoch float64) float64 {
	saves := float64(max(epochs-1, 0)) + float64(epochs)*float64(int(epoch/defaultSaveEvery.Seconds()))
	if s.inBackground {
		saves = min(saves, float64(epochs)*epoch/shortestEpoch.Seconds())
	}
	wait := func(share float64) float64 {
		if s.inBackground {
			return share*s.copying + max(0, share*s.writing-max(epoch, shortestEpoch.Seconds()))
		}
		return share * (s.copying + s.writing)
	}
	// The best model is a quarter of a save. About half of the saves have a new one, and the last has nothing else.
	const best = 0.25
	return saves*(wait(1)+wait(1-best))/2 + best*(s.copying+s.writing)
}

// timeSave times a part of a save near a folder, or among the temporary files if there is none yet.
func (tr *trainer) timeSave(ctx context.Context, near runfolder.Folder) (s saveTime, err error) {
	s.inBackground = tr.savesInBackground()
	s.copying, err = tr.seconds(func() error {
		for _, part := range tr.session.Plan.Parameters() {
			if _, err := tr.live(everySlot[0], part.Name); err != nil {
				return err
			}
		}
		return nil
	})
	s.copying *= 4 // A save reads about four times the weights.
	dir := os.TempDir()
	if near != "" {
		dir = system.Existing(string(near))
	}
	s.writing = tr.diskSeconds(ctx, dir, saveBytes(tr.session.Plan))
	return s, err
}

// diskSeconds foretells the writing of so many bytes, and leaves nothing in the folder. It is zero if it cannot write there.
func (tr *trainer) diskSeconds(ctx context.Context, dir string, bytes int64) float64 {
	data := make([]byte, min(bytes, probeBytes))
	_, _ = rand.Read(data) // Some disks compress.
	write := func(context.Context) (time.Duration, error) { return 0, savefile.Probe(dir, data) }
	began := tr.Now()
	samples, err := measure.Timer{Now: tr.Now}.While(ctx, write, func(s measure.Samples) bool {
		return len(s) == 0 || int64(len(s)*len(data)) < bytes && tr.Now().Sub(began) < probeTime && len(s) < mostProbes
	})
	if err != nil {
		return 0
	}
	return samples.Median().Wall.Seconds() * float64(bytes) / float64(len(data))
}
