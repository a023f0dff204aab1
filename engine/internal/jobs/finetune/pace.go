package finetune

// recent is the mean of about the last two minutes, as a machine warms up. The first time is left
// out once there is a second, since it warms the device or decodes its pictures.
type recent struct {
	mean  float64
	count int
}

// add takes in a time of a kind that comes once in every period.
func (r *recent) add(seconds, period float64) {
	const memory = 120
	r.count++
	r.mean += (seconds - r.mean) * max(1/float64(max(r.count-1, 1)), min(period/memory, 0.2))
}

// pace is how long a run's parts have lately taken, in seconds.
type pace struct {
	timing     timing // as the run began, without its step
	epochSteps int
	stepped    float64 // all the steps together
	// The steps of a worker's first epoch are cold: they decode pictures that later ones find in the cache.
	coldStep, laterStep, epochEnd recent
}

// addStep takes in a step, and how much of it was spent waiting for pictures.
func (p *pace) addStep(took, waited float64) {
	p.stepped += took
	if p.coldStep.count < p.epochSteps {
		p.coldStep.add(took, p.coldStep.mean)
		t := p.timing
		if t.step = took - waited; t.sharesCores {
			t.step = max(0, took-t.batchWith(t.firstCold))
		}
		took = t.laterStep()
	}
	p.laterStep.add(took, p.laterStep.mean)
}

// addEpochEnd takes in a validation with its save.
func (p *pace) addEpochEnd(took float64) {
	p.epochEnd.add(took, float64(p.epochSteps)*p.laterStep.mean+p.epochEnd.mean)
}

// left is zero until the steps have been timed as well as a trial's.
func (p *pace) left(steps, epochs int) float64 {
	if p.laterStep.count < fewestTrialSteps || p.stepped < trialTime.Seconds() {
		return 0
	}
	cold := min(steps, p.epochSteps-p.coldStep.count)
	left := float64(cold)*p.coldStep.mean + float64(steps-cold)*p.laterStep.mean
	if p.epochEnd.count >= 2 {
		return left + float64(epochs)*p.epochEnd.mean
	}
	validation := p.timing.laterValidation()
	if p.epochEnd.count == 0 {
		left += p.timing.coldValidation - validation
	}
	return left + float64(epochs)*validation + p.timing.save.delay(epochs, float64(p.epochSteps)*p.laterStep.mean+validation)
}
