"""What compiled policies need: FEEL's values and DMN's hit policies, and an evaluator for Rego."""
