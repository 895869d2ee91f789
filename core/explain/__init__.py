"""What a detector looks at: DALEX, SHAP and PCA."""
