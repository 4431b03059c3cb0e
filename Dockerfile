FROM python:3.11-slim

# For Chinese names in figures.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-wqy-microhei && rm -rf /var/lib/apt/lists/*

WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --uid 1000 --create-home ecgreview \
    && install --directory --owner ecgreview --group ecgreview --mode 700 /data

USER 1000:1000
WORKDIR /data
ENV ECGREVIEW_HOME=/data
ENV PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["ecgreview", "serve", "--host", "0.0.0.0", "--port", "8000"]
