"""Weighted spanning trees and spanning forests."""
