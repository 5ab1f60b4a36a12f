"""GENTLE (Zhou et al., 2024) for any state vector. docs/adaptation.md says where it departs."""
