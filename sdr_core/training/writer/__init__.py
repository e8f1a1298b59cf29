"""SFT, GRPO and DPO of the writer."""
