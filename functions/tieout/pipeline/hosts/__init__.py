"""Where a run executes, in this process or on Step Functions, and how a deployed one is started and watched."""
