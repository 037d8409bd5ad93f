/* The values of parquet.thrift's enumerations that the writer and the reader use. */
#pragma once

#define PARQUET_MAGIC "PAR1"

enum physical_type { BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY };
enum repetition { REQUIRED, OPTIONAL, REPEATED };

/* The older and the newer way to say what a physical type stands for. */
enum converted_type {
	CONVERTED_UTF8 = 0,
	CONVERTED_LIST = 3,
	CONVERTED_DECIMAL = 5,
	CONVERTED_DATE = 6,
	CONVERTED_TIMESTAMP_MILLIS = 9,
	CONVERTED_TIMESTAMP_MICROS = 10,
};
enum logical_type { LOGICAL_STRING = 1, LOGICAL_LIST = 3, LOGICAL_TIMESTAMP = 8 };
enum time_unit { UNIT_MILLIS = 1, UNIT_MICROS, UNIT_NANOS };

enum page_type { DATA_PAGE = 0, DICTIONARY_PAGE = 2, DATA_PAGE_V2 = 3 };

enum parquet_encoding {
	PARQUET_PLAIN = 0,
	PARQUET_PLAIN_DICTIONARY = 2,
	PARQUET_RLE = 3,
	PARQUET_RLE_DICTIONARY = 8,
};

enum parquet_codec { PARQUET_UNCOMPRESSED, PARQUET_SNAPPY, PARQUET_GZIP, PARQUET_ZSTD = 6 };
