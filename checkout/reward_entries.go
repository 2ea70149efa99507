package checkout

import "strconv"

// RewardEntries names the journal entries that the order may have posted to its referrer. A step
// that changed nothing for the referrer has none.
func (o Order) RewardEntries() []string {
	if o.Reward == nil {
		return nil
	}
	ids := []string{o.ID + ":reward"}
	for step := range o.TakenBack.Steps {
		ids = append(ids, o.ID+":reward_take_back:"+strconv.Itoa(step+1))
	}
	return ids
}
