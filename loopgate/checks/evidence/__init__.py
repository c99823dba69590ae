"""Results that other tools produced: reports of tests, and SARIF from analysers."""
