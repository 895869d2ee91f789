"""One short Streamlit script a page."""
