"""What is built on the measures: intervals, sensitivities and buffered AUC."""
