"""What was measured, and all that follows from it: a curve's record, its result, a comparison."""
