"""What all views are made of: colours, words, layout, axes and pieces of HTML."""
