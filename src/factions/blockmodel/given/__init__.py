"""The groups that remain once some attributes are accounted for, and those attributes' effects on ties."""
